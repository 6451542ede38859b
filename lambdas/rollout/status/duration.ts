import type { RolloutStatus } from '../../../shared/api/argo/rollout.ts';
import { timestamp } from '../../../shared/kube/object.ts';
import { isInRollbackWindow, isPromoted, type Release } from '../release.ts';
import { currentStep } from '../strategies/steps.ts';

type Duration = NonNullable<RolloutStatus['duration']>;

/**
 * Times the present attempt at an update. Older CRDs drop the field, so a timing that is absent begins only in a write
 * that is made anyway: otherwise every pass would try to store it again.
 */
export function durationOf(release: Release): Duration | undefined {
  const { rollout, status, current, replicas, now } = release;
  const before = rollout.status ?? {};
  const stored = before.duration;
  const isNewTemplate = before.currentPodHash !== status.currentPodHash;
  const isRetry = Boolean(before.abortedAt) && !status.abortedAt;
  const isDone = isPromoted(release) && current.available >= replicas;
  const fresh = { rolloutStartedAt: timestamp(now) };

  if (!stored?.rolloutStartedAt || stored.finishedAt) {
    const isUntimed = stored && !isPromoted(release) && !status.abort;
    const begins = (isNewTemplate || isRetry || isUntimed) && !isDone;
    return begins ? carryOn(release, fresh, isDone) : stored;
  }
  const isSuperseded =
    isNewTemplate || (!isPromoted(release) && before.currentStepHash !== status.currentStepHash);
  if (!isSuperseded) return carryOn(release, stored, isDone);
  const completionStatus = isNewTemplate && rollbackOf(release);
  return carryOn(release, completionStatus ? { ...stored, completionStatus } : fresh, isDone);
}

/** Going back to an earlier version is the outcome of the attempt that it interrupts. */
function rollbackOf(release: Release): string | undefined {
  const { current, stable, status } = release;
  if (current !== stable && (current.earlierRevisions[0] ?? current.revision) > (stable?.revision ?? 0))
    return undefined;
  const isFast = current === stable || status.promoteFull || isInRollbackWindow(release);
  return isFast ? 'FastRolledBack' : 'RolledBack';
}

function carryOn(release: Release, duration: Duration, isDone: boolean): Duration {
  const { rollout, status, now } = release;
  const promotion = rollout.status?.promoteFull ? 'FastPromoted' : 'Promoted';
  const outcome = status.abort ? 'Aborted' : isPromoted(release) ? promotion : undefined;
  const judged = { ...duration, completionStatus: duration.completionStatus ?? outcome };

  if (status.abort || isDone) {
    const finishedAt = status.abortedAt ?? timestamp(now);
    return { ...withPauseEnded(judged, finishedAt), finishedAt };
  }
  return awaitsAPerson(release)
    ? { ...judged, manualPauseStartedAt: judged.manualPauseStartedAt ?? timestamp(now) }
    : withPauseEnded(judged, timestamp(now));
}

function withPauseEnded({ manualPauseStartedAt, ...duration }: Duration, end: string): Duration {
  if (!manualPauseStartedAt) return duration;
  const seconds = Math.max(0, Math.floor((Date.parse(end) - Date.parse(manualPauseStartedAt)) / 1000));
  return {
    ...duration,
    totalManualPauseDurationSeconds: (duration.totalManualPauseDurationSeconds ?? 0) + seconds,
  };
}

function awaitsAPerson(release: Release): boolean {
  const { rollout, status } = release;
  const isOpenEnded = ({ reason }: { reason: string }) => {
    if (reason === 'CanaryPauseStep') return currentStep(release)?.pause?.duration === undefined;
    if (reason === 'BlueGreenPause') return rollout.spec.strategy?.blueGreen?.autoPromotionEnabled === false;
    return reason.startsWith('Inconclusive');
  };
  return Boolean(rollout.spec.paused || status.pauseConditions?.some(isOpenEnded));
}
