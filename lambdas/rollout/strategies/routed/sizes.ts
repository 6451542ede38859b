import type { CanaryStep } from '../../../../shared/api/argo/rollout.ts';
import { isHalted, type Update } from '../../update.ts';
import type { Version } from '../../version.ts';
import { podsFor } from '../arithmetic.ts';
import { DEFAULT_DELAY_SECONDS } from '../retire.ts';
import { canaryOf, maxWeightOf, stepsInForce, stepsOf } from '../steps.ts';
import { touches, type Traffic } from './traffic.ts';

function podsForWeight(update: Update, weight: number): number {
  const { replicas } = update;
  const pods = podsFor(replicas, { weight, maxWeight: maxWeightOf(update) });
  return pods === 0 ? 0 : Math.max(pods, Math.min(canaryOf(update).minPodsPerReplicaSet ?? 0, replicas));
}

/** Some proxies drop a whole route if it names a Service with no pod, even at weight 0. */
const lastPod = ({ replicas }: Update) => Math.min(replicas, 1);

/** The size that the latest `setCanaryScale` asks for, if it asks for one. */
function scaleSetBy(update: Update, steps: CanaryStep[]): number | undefined {
  const scale = steps.findLast((step) => step.setCanaryScale)?.setCanaryScale;
  if (!scale || scale.matchTrafficWeight) return undefined;
  if (update.replicas === 0) return 0;
  return scale.replicas ?? (scale.weight === undefined ? undefined : podsForWeight(update, scale.weight));
}

/** The canary's size at a weight, under the steps now in force. */
export const canarySizeAt = (update: Update, weight: number): number =>
  scaleSetBy(update, stepsInForce(update)) ?? podsForWeight(update, weight);

/** The pods that a version needs for the traffic it has right now. Nothing shrinks below this. */
export function sizeForLiveTraffic(update: Update, traffic: Traffic, version: Version): number {
  const { stable, canary, routing } = traffic;
  // An unpinned pointer picks every version's pods, so the current one stands in for a stable one that has none.
  const isStandingIn =
    version === update.current && !update.stable?.available && stable.pointers.some(({ hash }) => !hash);
  const asStable = touches(stable, version) || isStandingIn ? stable.weight : 0;
  const asCanary = touches(canary, version) ? canary.weight : 0;
  const isSizedByHand = version === update.current && scaleSetBy(update, stepsInForce(update)) !== undefined;
  const weight = Math.min(asStable + (isSizedByHand ? 0 : asCanary), routing.maxWeight);
  const isNamed = touches(stable, version) || touches(canary, version);
  return Math.max(podsForWeight(update, weight), isNamed ? lastPod(update) : 0);
}

/** How long an aborted canary keeps its pods. Undefined if it shrinks as its traffic falls instead. */
export function abortDelay(update: Update): number | undefined {
  const { abortScaleDownDelaySeconds, dynamicStableScale } = canaryOf(update);
  return (abortScaleDownDelaySeconds ?? (dynamicStableScale ? 0 : DEFAULT_DELAY_SECONDS)) || undefined;
}

export function canaryTarget(update: Update, weight: number): number {
  const { current, status, replicas } = update;
  if (status.abort) {
    if (abortDelay(update)) return Math.min(current.size, replicas);
    // An abort goes back to the first step, whose scale stands when the timer has been turned off.
    const isTimerOff = canaryOf(update).abortScaleDownDelaySeconds === 0;
    return isTimerOff ? (scaleSetBy(update, stepsOf(update).slice(0, 1)) ?? 0) : 0;
  }
  const isHeld = isHalted(update) && current.sizedFor === replicas;
  return isHeld ? current.size : canarySizeAt(update, weight);
}

export const stableTarget = (update: Update, canaryWeight: number): number =>
  canaryOf(update).dynamicStableScale
    ? Math.max(podsForWeight(update, maxWeightOf(update) - canaryWeight), lastPod(update))
    : update.replicas;
