import type { BlueGreenStrategy, CanaryStrategy, Rollout } from '../../../shared/api/argo/rollout.ts';
import { present, under } from '../../../shared/api/problems.ts';
import { isAmount } from '../strategies/arithmetic.ts';

/** Yields a warning for each value that it replaces. Steps are never touched, since their hash must be Argo's. */
type Mending<Strategy> = Generator<string, Strategy>;

/** The least that makes sense. An abort's delay of 0 would mean for ever. */
const FLOORS = {
  scaleDownDelaySeconds: 0,
  scaleDownDelayRevisionLimit: 0,
  abortScaleDownDelaySeconds: 1,
  autoPromotionSeconds: 0,
  minPodsPerReplicaSet: 0,
};

/** Argo releases some values that make no sense as written. The planner gets what they come to, and the user a warning. */
export function withOddValuesMended(rollout: Rollout): { rollout: Rollout; warnings: string[] } {
  const { canary, blueGreen } = rollout.spec.strategy ?? {};
  const warnings: string[] = [];
  const run = <Strategy>(field: string, mending: Mending<Strategy>): Strategy => {
    for (let next = mending.next(); ; next = mending.next()) {
      if (next.done) return next.value;
      warnings.push(...under(`spec.strategy.${field}`, [next.value]));
    }
  };
  const strategy = {
    ...(canary && { canary: run('canary', mendCanary(canary)) }),
    ...(blueGreen && { blueGreen: run('blueGreen', mendBlueGreen(blueGreen)) }),
  };
  return {
    rollout: warnings.length > 0 ? { ...rollout, spec: { ...rollout.spec, strategy } } : rollout,
    warnings,
  };
}

function* mendBlueGreen(strategy: BlueGreenStrategy): Mending<BlueGreenStrategy> {
  return yield* withoutBadAmounts(yield* withFloors(strategy));
}

function* mendCanary(written: CanaryStrategy): Mending<CanaryStrategy> {
  const strategy = yield* withThreshold(yield* withFloors(yield* withoutEmptyRouting(written)));
  // Without a router these two decide every move, and Argo makes none.
  return strategy.trafficRouting ? yield* withoutBadAmounts(strategy) : strategy;
}

function* withFloors<Strategy extends Partial<typeof FLOORS>>(strategy: Strategy): Mending<Strategy> {
  let mended = strategy;
  for (const [field, floor] of Object.entries(FLOORS)) {
    if ((strategy[field as keyof typeof FLOORS] ?? 0) >= 0) continue;
    yield `${field}: is negative, and counts as ${floor}`;
    mended = { ...mended, [field]: floor };
  }
  return mended;
}

function* withoutBadAmounts<Strategy extends CanaryStrategy>(strategy: Strategy): Mending<Strategy> {
  let mended = strategy;
  for (const field of ['maxSurge', 'maxUnavailable'] as const) {
    if (isAmount(strategy[field] ?? 0)) continue;
    yield `${field}: has no effect, since it is not a number of pods or a percentage`;
    mended = { ...mended, [field]: undefined };
  }
  return mended;
}

function* withThreshold(strategy: CanaryStrategy): Mending<CanaryStrategy> {
  const { replicaProgressThreshold: threshold, ...rest } = strategy;
  if (threshold && threshold.value < 0) {
    yield 'replicaProgressThreshold: has no effect, since its value is negative';
    return rest;
  }
  if (!threshold || ['Percent', 'Pods'].includes(threshold.type)) return strategy;
  yield `replicaProgressThreshold.type: ${JSON.stringify(threshold.type)} is not Percent, so it counts as Pods`;
  return { ...rest, replicaProgressThreshold: { ...threshold, type: 'Pods' } };
}

/** Charts often leave `trafficRouting: {}` behind when no router is chosen. */
function* withoutEmptyRouting(strategy: CanaryStrategy): Mending<CanaryStrategy> {
  const { trafficRouting, dynamicStableScale, scaleDownDelaySeconds, ...basic } = strategy;
  const { maxTrafficWeight: _, managedRoutes: __, plugins = {}, ...builtIn } = trafficRouting ?? {};
  if (!trafficRouting || present({ ...builtIn, ...plugins }).length > 0) return strategy;
  yield 'trafficRouting: names no router, so traffic follows pod counts';
  for (const field of present({ dynamicStableScale: dynamicStableScale || undefined, scaleDownDelaySeconds }))
    yield `${field}: has no effect without a router`;
  return basic;
}
