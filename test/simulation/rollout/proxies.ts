import { kinds } from '../../../shared/kube/kinds.ts';
import { istioKinds } from '../../../shared/traffic/routers/istio/objects.ts';
import { Lagging } from '../lagging.ts';
import type { World } from '../model/world.ts';
import {
  type ProxyName,
  type Route,
  routeOf,
  type Rule,
  rulesOf,
  type Selectors,
  selectorsOf,
  UNPINNED,
} from './data-plane.ts';
import { HASH, named } from './manifests.ts';

/** The settle times in the manual. */
const DEFAULT_SECONDS = { 'kube-proxy': 5, istio: 10, smi: 10, alb: 30 };
const ROUTER_KINDS = ['VirtualService', 'Ingress', 'TrafficSplit'];

interface Endpoints {
  selectors: Selectors;
  /** By hash. A pod that replaces a lost one counts as that one, since a ReplicaSet's status may show no change. */
  pods: Record<string, number>;
}

/** One proxy. It hears of routes and of endpoints separately, each in order and up to its lag late. */
export class LaggingProxy {
  readonly #world: World;
  readonly #name: ProxyName;
  readonly #rules: Lagging<Rule[]>;
  readonly #endpoints: Lagging<Endpoints>;
  readonly #strategy: () => object;

  /** @param seconds The longest lag. A Rollout that waits less than the default says that its proxy needs no more. */
  constructor(world: World, name: ProxyName, strategy: () => object, seconds?: number) {
    const lagMs = (seconds || DEFAULT_SECONDS[name]) * 1000;
    this.#world = world;
    this.#name = name;
    this.#strategy = strategy;
    this.#rules = new Lagging(world.clock, lagMs, rulesOf(world.store, name, strategy()));
    this.#endpoints = new Lagging(world.clock, lagMs, this.#readEndpoints({}));
    world.store.listeners.push(({ kind }) => {
      if (ROUTER_KINDS.includes(kind.kind)) this.#rules.tell(rulesOf(world.store, name, strategy()));
      if (kind === kinds.service || kind === kinds.replicaSet || kind.kind === 'DestinationRule') {
        this.#endpoints.tell(this.#readEndpoints(this.#endpoints.latest.pods));
      }
    });
  }

  /** Every route that it may use before it has caught up, if nothing else changes. */
  get routes(): Route[] {
    const rules =
      this.#name === 'kube-proxy'
        ? rulesOf(this.#world.store, this.#name, this.#strategy())
        : this.#rules.states.flat();
    return this.#endpoints.states.flatMap(({ selectors }) =>
      rules.map((rule) => routeOf(this.#name, rule, selectors)),
    );
  }

  /** How many pods of a version it is sure to find behind a Service or subset. */
  knownPods(backend: string, hash: string): number {
    const picks = ({ selectors }: Endpoints) => [hash, UNPINNED].includes(selectors[backend]!);
    return Math.min(...this.#endpoints.states.map((state) => (picks(state) ? (state.pods[hash] ?? 0) : 0)));
  }

  get hasCaughtUp(): boolean {
    return this.#rules.states.length === 1 && this.#endpoints.states.length === 1;
  }

  catchUp(): void {
    this.#rules.catchUp();
    this.#endpoints.catchUp();
  }

  #readEndpoints(before: Endpoints['pods']): Endpoints {
    const { store } = this.#world;
    const services = store.all(kinds.service).map(({ metadata }) => metadata.name);
    const subsets = store.get(named(istioKinds.destinationRule))?.spec.subsets ?? [];
    const backends = [...services, ...subsets.map(({ name }: any) => `subset ${name}`)];
    const pods = store.all(kinds.replicaSet).map(({ metadata, spec, status }) => {
      const hash = metadata.labels?.[HASH];
      return [hash, Math.min(spec.replicas, Math.max(status?.readyReplicas ?? 0, before[hash] ?? 0))];
    });
    return { selectors: selectorsOf(store, backends), pods: Object.fromEntries(pods) };
  }
}
