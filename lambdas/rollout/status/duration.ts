import { isInconclusivePause } from '../../../shared/api/argo/names.ts';
import type { RolloutStatus } from '../../../shared/api/argo/rollout.ts';
import { timestamp } from '../../../shared/kube/object.ts';
import { currentStep } from '../strategies/steps.ts';
import { isInRollbackWindow, isPromoted, type Update } from '../update.ts';

type Duration = NonNullable<RolloutStatus['duration']>;

/**
 * Times the present attempt at an update. Older CRDs drop the field, so a timing that is absent begins only in a write
 * that is made anyway: otherwise every pass would try to store it again.
 */
export function durationOf(update: Update): Duration | undefined {
  const { rollout, status, current, replicas, now } = update;
  const before = rollout.status ?? {};
  const stored = before.duration;
  const isNewTemplate = before.currentPodHash !== status.currentPodHash;
  const isRetry = Boolean(before.abortedAt) && !status.abortedAt;
  const isDone = isPromoted(update) && current.available >= replicas;
  const fresh = { rolloutStartedAt: timestamp(now) };

  if (!stored?.rolloutStartedAt || stored.finishedAt) {
    const isUntimed = stored && !isPromoted(update) && !status.abort;
    const begins = (isNewTemplate || isRetry || isUntimed) && !isDone;
    return begins ? carryOn(update, fresh, isDone) : stored;
  }
  const isSuperseded =
    isNewTemplate || (!isPromoted(update) && before.currentStepHash !== status.currentStepHash);
  if (!isSuperseded) return carryOn(update, stored, isDone);
  const completionStatus = isNewTemplate && rollbackOf(update);
  return carryOn(update, completionStatus ? { ...stored, completionStatus } : fresh, isDone);
}

/** Going back to an earlier version is the outcome of the attempt that it interrupts. */
function rollbackOf(update: Update): string | undefined {
  const { current, stable, status } = update;
  if (current !== stable && (current.earlierRevisions[0] ?? current.revision) > (stable?.revision ?? 0))
    return undefined;
  const isFast = current === stable || status.promoteFull || isInRollbackWindow(update);
  return isFast ? 'FastRolledBack' : 'RolledBack';
}

function carryOn(update: Update, duration: Duration, isDone: boolean): Duration {
  const { rollout, status, now } = update;
  const promotion = rollout.status?.promoteFull ? 'FastPromoted' : 'Promoted';
  const outcome = status.abort ? 'Aborted' : isPromoted(update) ? promotion : undefined;
  const judged = { ...duration, completionStatus: duration.completionStatus ?? outcome };

  if (status.abort || isDone) {
    const finishedAt = status.abortedAt ?? timestamp(now);
    return { ...withPauseEnded(judged, finishedAt), finishedAt };
  }
  return awaitsAPerson(update)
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

function awaitsAPerson(update: Update): boolean {
  const { rollout, status } = update;
  const isOpenEnded = ({ reason }: { reason: string }) => {
    if (reason === 'CanaryPauseStep') return currentStep(update)?.pause?.duration === undefined;
    if (reason === 'BlueGreenPause') return rollout.spec.strategy?.blueGreen?.autoPromotionEnabled === false;
    return isInconclusivePause({ reason });
  };
  return Boolean(rollout.spec.paused || status.pauseConditions?.some(isOpenEnded));
}
