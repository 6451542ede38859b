import type { SetHeaderRoute, SetMirrorRoute, TrafficRouting } from '../api/argo/rollout.ts';
import type { PodTemplate } from '../api/core.ts';
import type { ObjectSet } from '../kube/object-set.ts';
import type { Ref } from '../kube/object.ts';
import type { Write } from '../plan/controller.ts';
import type { Owner, Pointer } from './pointer.ts';

/**
 * Translates between a split of traffic and one product's objects. Every method is pure, and none decides
 * whether a split is safe: that is the planner's job.
 */
export interface Router {
  /** The objects to read, whether or not they exist yet. Tolerates settings that `problem` would refuse. */
  objects(routing: Routing): Ref[];
  /**
   * Why it cannot work, starting with the field under `trafficRouting`. The other methods still deal with
   * each route that can be read, so that a release can retreat.
   */
  problem(routing: Routing, objects: ObjectSet): string | undefined;
  /** What the objects say now, whoever wrote it. */
  read(routing: Routing, objects: ObjectSet): LiveSplit;
  /** The writes that bring about `split`, none if it holds. Safe to stop after any of them. */
  write(routing: Routing, objects: ObjectSet, split: Split): Write[];
  /**
   * Removes what we added, once the Rollout no longer names this router and the proxy has had time to leave the
   * canary, its managed routes and the experiments. Pointers and ALB's claims are left for the `service` controller to release.
   */
  dismantle(routing: Routing, objects: ObjectSet): Write[];
  /** How long the proxy may take to follow a route, or to learn of pods. The objects may say which proxy it is. */
  settleSeconds(routing: Routing, objects?: ObjectSet): number;
}

/** Whose traffic is split, and between which Services. */
export interface Routing {
  owner: Owner;
  namespace: string;
  config: TrafficRouting;
  /** With ping-pong, whichever Service has the role now. Absent when Istio splits by subset. */
  stableService?: string;
  canaryService?: string;
  /** Ping-pong: a promotion swaps the roles of the two Services, and moves no selector. */
  swapsSides: boolean;
  /** The weight that stands for all traffic. */
  maxWeight: number;
}

export interface Split {
  canaryWeight: number;
  /** Each takes its weight out of the stable share. One with weight 0 is made ready, and is sent nothing. */
  experiments: ExperimentShare[];
  /** Experiments' Services whose routes must be gone, but which a proxy may still be using. */
  leaving?: string[];
  /** The routes that should exist, in `managedRoutes` order. Every other managed route should not. */
  routes: MatchRoute[];
}

export interface ExperimentShare {
  service: string;
  hash: string;
  weight: number;
  /** Its pods, whose ports its Service has. The default is the Rollout's own template. */
  template?: PodTemplate;
}

export type MatchRoute = { name: string } & ({ header: SetHeaderRoute } | { mirror: SetMirrorRoute });

export interface LiveSplit {
  /**
   * The canary's share of `maxWeight` on each route, as the data plane would work it out. A fraction appears
   * twice, rounded down and up. A router that can read no route gives none, and `routers` then gives 0.
   */
  canaryWeights: number[];
  /** The share of all experiments together, on the route where it is largest. */
  experimentWeight: number;
  /** Whether a header or mirror route sends anything to the canary. */
  hasMatchRoutes: boolean;
  /** Where a router picks pods itself, as Istio's subsets do, instead of leaving it to the Services. */
  pointers?: { stable: Pointer; canary: Pointer };
}
