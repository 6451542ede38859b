import { isFastTracked, isFrozen, isHalted, isPromoted, isRewiring, type Release } from '../../release.ts';
import type { Version } from '../../version.ts';
import { couldSelect } from '../services.ts';
import { canaryOf, enoughOf, lastWeightIn, stepIndex, stepsOf, stepWeight } from '../steps.ts';
import { canarySizeAt } from './sizes.ts';
import { isOn, isOneVersion, type Side, stableNeeds, type Traffic } from './traffic.ts';

/**
 * With no pod, the stable version can take nothing back, and must not block its own repair. One that has no
 * traffic and a single pod, or none, is not down for lacking it.
 */
export function isStableDown(release: Release, traffic: Traffic, stable: Version): boolean {
  const isScaledAway = canaryOf(release).dynamicStableScale && traffic.stable.weight === 0;
  const isCutOff = traffic.stable.pointers.some((pointer) => !couldSelect(release, pointer, stable));
  return release.replicas > 0 && (stable.available === 0 ? !isScaledAway : isCutOff);
}

const weightOfStepsDone = (release: Release) =>
  isFastTracked(release) ? 0 : lastWeightIn(stepsOf(release).slice(0, stepIndex(release)));

/** The weight that the current version should get, once it has the pods. */
export function wantedWeight(release: Release, traffic: Traffic, stable: Version): number {
  if (isPromoted(release) || release.status.abort || isRewiring(release)) return 0;
  const { canary } = traffic;
  if (isHalted(release)) {
    // A promote raises the step index by itself, and a freeze has to hold that too.
    const earned = isFrozen(release) ? 0 : weightOfStepsDone(release);
    const reached = Math.max(isOn(canary, release.current) ? canary.weight : 0, earned);
    return Math.min(stepWeight(release), reached);
  }
  return Math.max(stepWeight(release), isStableDown(release, traffic, stable) ? canary.weight : 0);
}

export const canaryNeeds = (release: Release, weight: number): number =>
  Math.max(enoughOf(release, canarySizeAt(release, weight)), 1);

/** Whether setting every route to `weight` shifts traffic only to pods that can carry it, and that proxies know of. */
function isSafe(release: Release, traffic: Traffic, weight: number): boolean {
  const { stable, canary, routing } = traffic;
  const stableShare = routing.maxWeight - weight;
  const canaryGains = stableShare < stable.weight;
  const stableGains = weight < canary.weight;
  const needed = stableNeeds(release, traffic, stableShare);
  const known = ({ proven, learned }: Side) => Math.min(proven, learned);
  if (isOneVersion(traffic) && weight === 0) {
    return !stableGains || stable.learned >= Math.min(needed, canary.available);
  }
  return (
    (!canaryGains || (isOn(canary, release.current) && known(canary) >= canaryNeeds(release, weight))) &&
    (!stableGains || known(stable) >= needed)
  );
}

/** The safe weight nearest to `goal`, which may be the one already set. Undefined if routes differ and none is. */
export function nextWeight(release: Release, traffic: Traffic, goal: number): number | undefined {
  const { stable, canary, routing } = traffic;
  const { replicas, current } = release;
  const lowestLive = routing.maxWeight - stable.weight;
  const shareOf = (pods: number) =>
    Math.floor((routing.maxWeight * Math.min(pods, replicas)) / (replicas || 1));

  const onTheWayUp = [weightOfStepsDone(release)];
  if (isFastTracked(release) && canaryOf(release).dynamicStableScale)
    onTheWayUp.push(shareOf(current.proven));

  const onTheWayBack = stepsOf(release).flatMap((step) => step.setWeight ?? []);
  if (canary.isEmpty) onTheWayBack.push(routing.maxWeight - shareOf(stable.proven));

  return [
    goal,
    ...onTheWayUp.filter((weight) => lowestLive < weight && weight < goal),
    ...onTheWayBack.filter((weight) => goal < weight && weight < canary.weight),
    lowestLive,
    canary.weight,
  ]
    .sort((a, b) => Math.abs(a - goal) - Math.abs(b - goal))
    .find((weight) => isSafe(release, traffic, weight));
}
