import type { Write } from '../../../../shared/plan/controller.ts';
import { routers } from '../../../../shared/traffic/routers.ts';
import { isPromoted, isRewiring, type Update } from '../../update.ts';
import type { Version } from '../../version.ts';
import { missingPods } from '../course.ts';
import { enoughOf } from '../steps.ts';
import { checkTargets, type TargetCheck } from '../verified.ts';
import type { ExperimentTraffic } from './experiments.ts';
import { matchRoutesInForce } from './match-routes.ts';
import { canaryTarget, sizeForLiveTraffic, stableTarget } from './sizes.ts';
import { isOn, isUrgent, stableNeeds, type Traffic } from './traffic.ts';
import { nextWeight, wantedWeight } from './weight.ts';

export interface NextSplit extends Pick<TargetCheck, 'pending'> {
  traffic: Traffic;
  /** What the steps ask for. */
  canarySize: number;
  /** That, or what the live traffic needs if it is more. */
  sizes: { current: number; stable: number };
  /** Absent if the routes differ, and no one weight is safe for them all yet. */
  writes?: Write[];
  waitingFor?: string;
}

/** The next weights between one pair of Services, and the pods that this pair needs. */
export function steerSplit(
  update: Update,
  traffic: Traffic,
  { stable, experiments }: { stable: Version; experiments: ExperimentTraffic },
): NextSplit {
  const { current, objects, status } = update;
  const { routing, canary } = traffic;

  const wanted = wantedWeight(update, traffic, stable);
  const canarySize = isPromoted(update) ? 0 : canaryTarget(update, wanted);
  const isServing = !status.abort && canarySize > 0 && canary.available > 0 && isOn(canary, current);
  const goal = isServing ? wanted : 0;
  const inForce = isServing && !isRewiring(update) ? matchRoutesInForce(update) : [];

  const splitFor = (known: Traffic) => ({
    canaryWeight: nextWeight(update, known, goal),
    routes: canary.hasMatchRoutes || Math.min(canary.proven, known.canary.learned) > 0 ? inForce : [],
  });
  const hoped = splitFor(traffic);
  const gainer = sideThatGains(update, traffic, hoped);
  const { pending } = gainer && routing.config.alb ? checkSide(update, traffic, gainer) : {};
  const { canaryWeight, routes } =
    gainer && pending ? splitFor({ ...traffic, [gainer]: { ...traffic[gainer], learned: 0 } }) : hoped;

  return {
    traffic,
    canarySize,
    sizes: {
      current: Math.max(canarySize, Math.min(current.size, sizeForLiveTraffic(update, traffic, current))),
      stable: Math.max(stableTarget(update, goal), sizeForLiveTraffic(update, traffic, stable)),
    },
    writes:
      canaryWeight === undefined
        ? undefined
        : routers.write(routing, objects, { ...experiments.split, routes, canaryWeight }),
    pending,
    waitingFor:
      pending?.waitingFor ?? shortfall(update, traffic, stable, { size: canarySize, weight: wanted }),
  };
}

/** The side that a split would give more requests, if that can wait for the load balancer's word on its pods. */
function sideThatGains(
  update: Update,
  traffic: Traffic,
  split: { canaryWeight?: number; routes: unknown[] },
) {
  const { canary, stable } = traffic;
  const { canaryWeight = canary.weight, routes } = split;
  if (canaryWeight < canary.weight) return isUrgent(update, traffic) ? undefined : 'stable';
  const gains = canaryWeight > canary.weight || (routes.length > 0 && !canary.hasMatchRoutes);
  return gains && !stable.isEmpty ? 'canary' : undefined;
}

function checkSide(update: Update, traffic: Traffic, side: 'stable' | 'canary'): TargetCheck {
  const hash = traffic[side].pointers[0]?.hash;
  return hash ? checkTargets(update, traffic.routing[`${side}Service`], hash, traffic.routing) : {};
}

function shortfall(
  update: Update,
  traffic: Traffic,
  stable: Version,
  canary: { size: number; weight: number },
) {
  const { current, status } = update;
  const { maxWeight } = traffic.routing;
  const hasCanary = canary.size > 0 && !status.abort;
  const isDraining = hasCanary && !(isOn(traffic.canary, current) && traffic.canary.available > 0);
  const weight = hasCanary && !isDraining ? canary.weight : 0;

  const canaryPods = hasCanary ? missingPods(current, enoughOf(update, canary.size), 'canary') : undefined;
  const isInPlace = traffic.canary.weight === weight && traffic.stable.weight === maxWeight - weight;
  if (canaryPods || (isInPlace && !isDraining)) return canaryPods;
  return (
    missingPods(stable, stableNeeds(update, traffic, maxWeight - weight), 'stable') ??
    `the canary's pods to be selected, with a weight of ${canary.weight}`
  );
}
