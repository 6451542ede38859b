import { isDeepStrictEqual } from 'node:util';
import type { Rollout } from '../../../shared/api/argo/rollout.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { lanesOf } from '../../../shared/traffic/lanes.ts';
import type { Routing } from '../../../shared/traffic/router.ts';
import { routers } from '../../../shared/traffic/routers.ts';
import { settledCount } from '../../../shared/traffic/settling.ts';
import type { Update } from '../update.ts';
import { droppedRouters, droppedServices } from '../terms.ts';
import type { Proposal } from './course.ts';
import { isCanaryIdle, liveTraffic, weightsFact } from './routed/traffic.ts';
import { pointerNamed } from './services.ts';
import { type TargetCheck, checkTargets } from './verified.ts';

const TAKEN_DOWN = 'old routes taken down';

/**
 * Makes way for an edit that changes routers or Services. Under the old terms, all weight goes back to the stable
 * side. Then what the edit drops is taken down. Proxies get their time to follow each of the two.
 * @param retreat What the strategy proposes under the old terms.
 */
export function rewire(update: Update, to: Rollout, retreat: Proposal): Proposal {
  const { rollout, status, objects, settling } = update;
  const lanes = lanesOf(rollout, status);
  const traffic = lanes.map((routing) => liveTraffic(update, routing));
  const weights = weightsFact(traffic);
  const isRouted = lanes.length > 0;
  const isIdle = !isRouted || (traffic.every(isCanaryIdle) && settledCount(settling, weights) > 0);
  if (!isIdle || retreat.seen?.canary?.weights?.additional) return retreat;

  const services = droppedServices(rollout, to);
  const dropped = lanesOf(withRouters(rollout, to), status);
  const subsets = isDeepStrictEqual(subsetsOf(rollout), subsetsOf(to))
    ? []
    : lanes.flatMap((routing) => Object.values(routers.read(routing, objects).pointers ?? {}));
  const pointers = [...services.flatMap((name) => pointerNamed(update, name) ?? []), ...subsets];
  const staging = stageTargetGroup(update, to);
  const moves = [
    ...dropped.map((routing) => routers.dismantle(routing, objects)),
    ...pointers.map((pointer) => (pointer.hash ? pointer.pointAt(undefined) : [])),
    staging.writes,
  ];
  const isDown = moves.every((move) => move.length === 0);
  const pending = isDown ? staging.pending : undefined;

  // With no router, the strategy goes on minding the Services that stay.
  const isForKept = ({ target }: Write) => target.kind !== kinds.service || !services.includes(target.name);
  return {
    routing: [...(isRouted ? [] : retreat.routing.filter((move) => move.every(isForKept))), ...moves],
    growth: retreat.growth,
    cuts: isRouted ? [] : retreat.cuts,
    facts: { ...(isRouted ? { [weights]: 1 } : retreat.facts), ...(isDown && { [TAKEN_DOWN]: 1 }) },
    isRewired: isDown && !pending && settledCount(settling, TAKEN_DOWN) > 0,
    seen: retreat.seen,
    ...pending,
  };
}

const subsetsOf = ({ spec }: Rollout) => spec.strategy?.canary?.trafficRouting?.istio?.destinationRule;

/** The Rollout with only the routers that the edit drops. */
function withRouters(rollout: Rollout, to: Rollout): Rollout {
  const canary = { ...rollout.spec.strategy?.canary, trafficRouting: droppedRouters(rollout, to) };
  return { ...rollout, spec: { strategy: { canary } } };
}

const albLane = (lanes: Routing[]) => lanes.find(({ config }) => config.alb);

/** A load balancer that stays needs a target group for its new stable Service, before that gets all the weight. */
function stageTargetGroup(update: Update, to: Rollout): Pick<TargetCheck, 'pending'> & { writes: Write[] } {
  const { rollout, status, objects, stable } = update;
  const lane = albLane(lanesOf(rollout, status));
  const service = albLane(lanesOf(to, status))?.stableService;
  if (!lane || !stable || droppedRouters(rollout, to).alb || service === lane.stableService)
    return { writes: [] };
  const staged = { ...lane, config: { alb: lane.config.alb }, canaryService: service };
  return {
    writes: routers.write(staged, objects, { canaryWeight: 0, experiments: [], routes: [] }),
    pending: stable.available > 0 ? checkTargets(update, service, stable.hash, lane).pending : undefined,
  };
}
