import { frozenBy, isFastTracked, isHalted, isPromoted, type Release } from '../../release.ts';
import type { Version } from '../../version.ts';
import { canaryOf, enoughOf, lastWeightIn, stepIndex, stepsOf, stepWeight } from '../steps.ts';
import { canarySizeAt } from './sizes.ts';
import { isOn, isOneVersion, provenBehindStable, stableNeeds, type Traffic } from './traffic.ts';

/**
 * With no pod, the stable version can take nothing back, and must not block its own repair. One that was scaled
 * away along with its traffic is not down.
 */
export function isStableDown(release: Release, traffic: Traffic, stable: Version): boolean {
  const isScaledAway = canaryOf(release).dynamicStableScale && traffic.stable.weight === 0;
  return stable.available === 0 && release.replicas > 0 && !isScaledAway;
}

const weightOfStepsDone = (release: Release) =>
  isFastTracked(release) ? 0 : lastWeightIn(stepsOf(release).slice(0, stepIndex(release)));

/** The weight that the current version should get, once it has the pods. */
export function wantedWeight(release: Release, traffic: Traffic, stable: Version): number {
  if (isPromoted(release) || release.status.abort) return 0;
  const { canary } = traffic;
  if (isHalted(release)) {
    // A promote raises the step index by itself, and a freeze has to hold that too.
    const earned = frozenBy(release) ? 0 : weightOfStepsDone(release);
    const reached = Math.max(isOn(canary, release.current) ? canary.weight : 0, earned);
    return Math.min(stepWeight(release), reached);
  }
  return Math.max(stepWeight(release), isStableDown(release, traffic, stable) ? canary.weight : 0);
}

export const currentCarries = (release: Release, weight: number): boolean =>
  release.current.proven >= Math.max(enoughOf(release, canarySizeAt(release, weight)), 1);

/** Whether setting every route to `weight` shifts traffic only to pods that can carry it. */
function isSafe(release: Release, traffic: Traffic, weight: number): boolean {
  const { stable, canary, routing } = traffic;
  const stableShare = routing.maxWeight - weight;
  const canaryGains = stableShare < stable.weight;
  const stableGains = weight < canary.weight;
  if (isOneVersion(traffic) && weight === 0) return true;
  return (
    (!canaryGains || (isOn(canary, release.current) && currentCarries(release, weight))) &&
    (!stableGains || provenBehindStable(release, traffic) >= stableNeeds(release, traffic, stableShare))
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
  const isCanaryDown = release.versions.every((version) => !isOn(canary, version) || version.available === 0);
  if (isCanaryDown) onTheWayBack.push(routing.maxWeight - shareOf(provenBehindStable(release, traffic)));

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
