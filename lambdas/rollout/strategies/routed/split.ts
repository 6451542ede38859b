import type { Write } from '../../../../shared/runtime/controller.ts';
import { routers } from '../../../../shared/traffic/routers.ts';
import { isPromoted, isRewiring, type Release } from '../../release.ts';
import type { Version } from '../../version.ts';
import { missingPods } from '../course.ts';
import { enoughOf } from '../steps.ts';
import { type Check, checkTargets } from '../verified.ts';
import type { ExperimentTraffic } from './experiments.ts';
import { matchRoutesInForce } from './match-routes.ts';
import { canaryTarget, sizeForLiveTraffic, stableTarget } from './sizes.ts';
import { isOn, isUrgent, stableNeeds, type Traffic } from './traffic.ts';
import { nextWeight, wantedWeight } from './weight.ts';

export interface NextSplit extends Pick<Check, 'pending'> {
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
  release: Release,
  traffic: Traffic,
  { stable, experiments }: { stable: Version; experiments: ExperimentTraffic },
): NextSplit {
  const { current, objects, status } = release;
  const { routing, canary } = traffic;

  const wanted = wantedWeight(release, traffic, stable);
  const canarySize = isPromoted(release) ? 0 : canaryTarget(release, wanted);
  const isServing = !status.abort && canarySize > 0 && canary.available > 0 && isOn(canary, current);
  const goal = isServing ? wanted : 0;
  const inForce = isServing && !isRewiring(release) ? matchRoutesInForce(release) : [];

  const splitFor = (known: Traffic) => ({
    canaryWeight: nextWeight(release, known, goal),
    routes: canary.hasMatchRoutes || Math.min(canary.proven, known.canary.learned) > 0 ? inForce : [],
  });
  const hoped = splitFor(traffic);
  const gainer = sideThatGains(release, traffic, hoped);
  const { pending } = gainer && routing.config.alb ? checkSide(release, traffic, gainer) : {};
  const { canaryWeight, routes } =
    gainer && pending ? splitFor({ ...traffic, [gainer]: { ...traffic[gainer], learned: 0 } }) : hoped;

  return {
    traffic,
    canarySize,
    sizes: {
      current: Math.max(canarySize, Math.min(current.size, sizeForLiveTraffic(release, traffic, current))),
      stable: Math.max(stableTarget(release, goal), sizeForLiveTraffic(release, traffic, stable)),
    },
    writes:
      canaryWeight === undefined
        ? undefined
        : routers.write(routing, objects, { ...experiments.split, routes, canaryWeight }),
    pending,
    waitingFor:
      pending?.waitingFor ?? shortfall(release, traffic, stable, { size: canarySize, weight: wanted }),
  };
}

/** The side that a split would give more requests, if that can wait for the load balancer's word on its pods. */
function sideThatGains(
  release: Release,
  traffic: Traffic,
  split: { canaryWeight?: number; routes: unknown[] },
) {
  const { canary, stable } = traffic;
  const { canaryWeight = canary.weight, routes } = split;
  if (canaryWeight < canary.weight) return isUrgent(release, traffic) ? undefined : 'stable';
  const gains = canaryWeight > canary.weight || (routes.length > 0 && !canary.hasMatchRoutes);
  return gains && !stable.isEmpty ? 'canary' : undefined;
}

function checkSide(release: Release, traffic: Traffic, side: 'stable' | 'canary'): Check {
  const hash = traffic[side].pointers[0]?.hash;
  return hash ? checkTargets(release, traffic.routing[`${side}Service`], hash, traffic.routing) : {};
}

function shortfall(
  release: Release,
  traffic: Traffic,
  stable: Version,
  canary: { size: number; weight: number },
) {
  const { current, status } = release;
  const { maxWeight } = traffic.routing;
  const hasCanary = canary.size > 0 && !status.abort;
  const isDraining = hasCanary && !(isOn(traffic.canary, current) && traffic.canary.available > 0);
  const weight = hasCanary && !isDraining ? canary.weight : 0;

  const canaryPods = hasCanary ? missingPods(current, enoughOf(release, canary.size), 'canary') : undefined;
  const isInPlace = traffic.canary.weight === weight && traffic.stable.weight === maxWeight - weight;
  if (canaryPods || (isInPlace && !isDraining)) return canaryPods;
  return (
    missingPods(stable, stableNeeds(release, traffic, maxWeight - weight), 'stable') ??
    `the canary's pods to be selected, with a weight of ${canary.weight}`
  );
}
