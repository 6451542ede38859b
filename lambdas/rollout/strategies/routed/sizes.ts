import type { CanaryStep } from '../../../../shared/api/argo/rollout.ts';
import { isHalted, type Release } from '../../release.ts';
import type { Version } from '../../version.ts';
import { podsFor } from '../arithmetic.ts';
import { DEFAULT_DELAY_SECONDS } from '../retire.ts';
import { canaryOf, maxWeightOf, stepsInForce, stepsOf } from '../steps.ts';
import { touches, type Traffic } from './traffic.ts';

function podsForWeight(release: Release, weight: number): number {
  const { replicas } = release;
  const pods = podsFor(replicas, { weight, maxWeight: maxWeightOf(release) });
  return pods === 0 ? 0 : Math.max(pods, Math.min(canaryOf(release).minPodsPerReplicaSet ?? 0, replicas));
}

/** Some proxies drop a whole route if it names a Service with no pod, even at weight 0. */
const lastPod = ({ replicas }: Release) => Math.min(replicas, 1);

/** The size that the latest `setCanaryScale` asks for, if it asks for one. */
function scaleSetBy(release: Release, steps: CanaryStep[]): number | undefined {
  const scale = steps.findLast((step) => step.setCanaryScale)?.setCanaryScale;
  if (!scale || scale.matchTrafficWeight) return undefined;
  if (release.replicas === 0) return 0;
  return scale.replicas ?? (scale.weight === undefined ? undefined : podsForWeight(release, scale.weight));
}

/** The canary's size at a weight, under the steps now in force. */
export const canarySizeAt = (release: Release, weight: number): number =>
  scaleSetBy(release, stepsInForce(release)) ?? podsForWeight(release, weight);

/** The pods that a version needs for the traffic it has right now. Nothing shrinks below this. */
export function sizeForLiveTraffic(release: Release, traffic: Traffic, version: Version): number {
  const { stable, canary, routing } = traffic;
  // An unpinned pointer picks every version's pods, so the current one stands in for a stable one that has none.
  const isStandingIn =
    version === release.current && !release.stable?.available && stable.pointers.some(({ hash }) => !hash);
  const asStable = touches(stable, version) || isStandingIn ? stable.weight : 0;
  const asCanary = touches(canary, version) ? canary.weight : 0;
  const isSizedByHand =
    version === release.current && scaleSetBy(release, stepsInForce(release)) !== undefined;
  const weight = Math.min(asStable + (isSizedByHand ? 0 : asCanary), routing.maxWeight);
  const isNamed = touches(stable, version) || touches(canary, version);
  return Math.max(podsForWeight(release, weight), isNamed ? lastPod(release) : 0);
}

/** How long an aborted canary keeps its pods. Undefined if it shrinks as its traffic falls instead. */
export function abortDelay(release: Release): number | undefined {
  const { abortScaleDownDelaySeconds, dynamicStableScale } = canaryOf(release);
  return (abortScaleDownDelaySeconds ?? (dynamicStableScale ? 0 : DEFAULT_DELAY_SECONDS)) || undefined;
}

export function canaryTarget(release: Release, weight: number): number {
  const { current, status, replicas } = release;
  if (status.abort) {
    if (abortDelay(release)) return Math.min(current.size, replicas);
    // An abort goes back to the first step, whose scale stands when the timer has been turned off.
    const isTimerOff = canaryOf(release).abortScaleDownDelaySeconds === 0;
    return isTimerOff ? (scaleSetBy(release, stepsOf(release).slice(0, 1)) ?? 0) : 0;
  }
  const isHeld = isHalted(release) && current.sizedFor === replicas;
  return isHeld ? current.size : canarySizeAt(release, weight);
}

export const stableTarget = (release: Release, canaryWeight: number): number =>
  canaryOf(release).dynamicStableScale
    ? Math.max(podsForWeight(release, maxWeightOf(release) - canaryWeight), lastPod(release))
    : release.replicas;
