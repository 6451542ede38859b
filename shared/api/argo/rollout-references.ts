import { kinds, namespacedKind } from '../../kube/kinds.ts';
import type { Ref } from '../../kube/object.ts';
import type { Routing } from '../../traffic/router.ts';
import { argoKinds } from './kinds.ts';
import type { Rollout, RolloutStatus } from './rollout.ts';

/** The Services whose selectors a Rollout manages, by the field under `spec.strategy` that names each. */
export function managedServices({ spec }: Rollout): { field: string; name: string }[] {
  const { canary, blueGreen } = spec.strategy ?? {};
  return Object.entries({
    'blueGreen.activeService': blueGreen?.activeService,
    'blueGreen.previewService': blueGreen?.previewService,
    'canary.stableService': canary?.stableService,
    'canary.canaryService': canary?.canaryService,
    'canary.pingPong.pingService': canary?.pingPong?.pingService,
    'canary.pingPong.pongService': canary?.pingPong?.pongService,
  }).flatMap(([field, name]) => (name ? [{ field, name }] : []));
}

export const workloadKinds = [kinds.deployment, kinds.replicaSet, kinds.podTemplate];

/** Absent when there is no `workloadRef`, or when it names something that cannot supply a template. */
export function workloadOf({ metadata, spec }: Rollout): Ref | undefined {
  const { apiVersion = '', kind: kindName = '', name } = spec.workloadRef ?? {};
  const { group } = namespacedKind(apiVersion, kindName);
  const kind = workloadKinds.find((known) => known.group === group && known.kind === kindName);
  return kind && name ? { kind, namespace: metadata.namespace, name } : undefined;
}

/** Absent unless a router splits the traffic. With ping-pong, `status` says which Service is the stable one. */
export function routingOf(
  rollout: Rollout,
  status: RolloutStatus = rollout.status ?? {},
): Routing | undefined {
  const {
    trafficRouting: config,
    pingPong,
    stableService,
    canaryService,
  } = rollout.spec.strategy?.canary ?? {};
  if (!config) return undefined;
  const sides = pingPong ? [pingPong.pongService, pingPong.pingService] : [stableService, canaryService];
  if (pingPong && status.canary?.stablePingPong === 'ping') sides.reverse();
  return {
    owner: { kind: argoKinds.rollout, object: rollout },
    namespace: rollout.metadata.namespace ?? '',
    config,
    stableService: sides[0] || undefined,
    canaryService: sides[1] || undefined,
    swapsSides: Boolean(pingPong),
    maxWeight: config.maxTrafficWeight ?? 100,
  };
}

/**
 * The routing, in one part for each pair of Services. Ping-pong beside `stableService` and `canaryService` makes
 * two: the load balancer splits between ping and pong, and every other router between those. One may have no router.
 */
export function lanesOf(rollout: Rollout, status?: RolloutStatus): Routing[] {
  const routing = routingOf(rollout, status);
  const { pingPong, stableService, canaryService } = rollout.spec.strategy?.canary ?? {};
  if (!routing) return [];
  if (!pingPong || !(stableService || canaryService)) return [routing];
  const { alb, ...others } = routing.config;
  return [
    { ...routing, config: { alb, managedRoutes: others.managedRoutes } },
    { ...routing, config: others, stableService, canaryService, swapsSides: false },
  ];
}
