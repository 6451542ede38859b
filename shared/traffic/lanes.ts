import { argoKinds } from '../api/argo/kinds.ts';
import type { RolloutStatus } from '../api/argo/rollout-status.ts';
import type { Rollout } from '../api/argo/rollout.ts';
import type { Routing } from './router.ts';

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
