import type { HttpTraffic } from '../../../shared/api/kusionstack/fields.ts';
import { fitName } from '../../../shared/delivery/names.ts';
import type { Kind, KubeObject } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import type { Network } from '../snapshot.ts';

export const LANES = ['stable', 'canary'] as const;
export type Lane = (typeof LANES)[number];

export const forkName = (service: string, lane: Lane): string => fitName(service, `-${lane}`, 'label');

/** The Service that `name` is this fork of, if it is one of the forks of `forked`. */
export const originOf = (name: string | undefined, lane: Lane, forked: string[]): string | undefined =>
  forked.find((service) => forkName(service, lane) === name);

export interface CanaryRouting {
  run: KubeObject;
  /** The Services that the run has forked. */
  forked: string[];
  /** Those of them whose forks a route should name. It names the others themselves. */
  inLanes(route: KubeObject): string[];
  /** Those of them whose canary lane gets traffic from the route. */
  toCanary(route: KubeObject): string[];
  /** What that traffic is. */
  http?: HttpTraffic;
}

/**
 * One kind of route. Nothing is saved of a route's original: each change can be undone from the route alone, so
 * what its owner edits during a canary is kept.
 */
export interface CanaryRouter {
  kind: Kind;
  /** How long its proxies may take to follow a route, or to learn of pods. */
  settleSeconds: number;
  /** With any that the run has made. */
  routesIn(network: Network): KubeObject[];
  /** The Services of its own namespace that it names. */
  backendsOf(route: KubeObject): string[];
  /** Why the route cannot give its canary this traffic. */
  problem(route: KubeObject, routing: CanaryRouting, network: Network): string | undefined;
  write(network: Network, routing: CanaryRouting): Write[];
}

export function describeTraffic(http: HttpTraffic | undefined, inLanes: string[]): string {
  if (inLanes.length === 0) return 'name its own Services again';
  if (!http) return 'send every request to the stable lane';
  return `send ${http.matches?.length ? 'matching' : `${http.weight ?? 0}% of`} requests to the canary`;
}
