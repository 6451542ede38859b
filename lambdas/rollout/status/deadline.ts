import { isFinished } from '../../../shared/analysis/run.ts';
import { conditionOf } from '../../../shared/api/condition-list.ts';
import { secondsAfter } from '../../../shared/runtime/time.ts';
import { isPaused, type Release } from '../release.ts';
import { type Course, isRefused } from '../strategies/course.ts';
import { currentStep } from '../strategies/steps.ts';
import { hasProgressed, withObservations } from './counts.ts';
import { wasObstructed } from './obstacle.ts';

const deadlineSeconds = ({ rollout }: Release) => rollout.spec.progressDeadlineSeconds ?? 600;

export const deadlineMessage = (release: Release): string =>
  `ReplicaSet "${release.current.name}" made no progress for ${deadlineSeconds(release)} seconds`;

/** Reasons of the Progressing condition under which its `lastUpdateTime` does not start a countdown. */
const notCounting = new Set(['NewReplicaSetAvailable', 'RolloutPaused', 'RolloutAborted']);

const isAnalysingBlueGreen = ({ status: { blueGreen } }: Release) =>
  [blueGreen?.prePromotionAnalysisRunStatus, blueGreen?.postPromotionAnalysisRunStatus].some(
    (run) => run && !isFinished(run.status),
  );

/** When the update counts as stuck. Absent while it waits for something other than pods. */
export function progressDeadline(release: Release): Date | undefined {
  const step = currentStep(release);
  const progressing = conditionOf(release.status, 'Progressing');
  const waitsOnPurpose =
    isPaused(release) ||
    Boolean(step?.pause ?? step?.analysis ?? step?.experiment) ||
    isAnalysingBlueGreen(release);
  if (!progressing || notCounting.has(progressing.reason) || waitsOnPurpose) return undefined;
  if (wasObstructed(release.status)) return undefined;
  if (progressing.reason === 'ProgressDeadlineExceeded') return new Date(progressing.lastUpdateTime);
  // From the end of a scale-down delay, and not from the scale-down: a Service may still hold that version.
  const delays = release.others.flatMap(
    ({ scaleDownAt, size }) => (size > 0 && scaleDownAt?.getTime()) || [],
  );
  const start = Math.max(Date.parse(progressing.lastUpdateTime), ...delays);
  return secondsAfter(new Date(start), deadlineSeconds(release));
}

export function isPastDeadline(release: Release): boolean {
  const deadline = progressDeadline(release);
  return deadline !== undefined && deadline <= release.now;
}

/**
 * A move that is still ours to make when the deadline passes means that we were away, not that the update is
 * stuck. Nor is it stuck while proxies catch up, or during a scale-down delay that has just run out. The countdown
 * starts again.
 */
export function wasOurDelay(release: Release, course: Course): boolean {
  const progressing = conditionOf(release.status, 'Progressing');
  if (!progressing || progressing.reason === 'ProgressDeadlineExceeded') return false;
  if (course.isSettling && course.move.length === 0) return isPastDeadline(release);
  const countingSince = new Date(progressing.lastUpdateTime);
  const hasWaitedSince = release.others.some(
    ({ scaleDownAt }) => scaleDownAt && countingSince < scaleDownAt && scaleDownAt <= release.now,
  );
  if (course.move.length === 0 || isRefused(release, course.move)) return false;
  return (
    isPastDeadline(release) ||
    (hasWaitedSince && !notCounting.has(progressing.reason)) ||
    isLateMove(release, course, progressing.lastUpdateTime)
  );
}

/** A delay under this share of the deadline is not worth a write, which a slow invocation might never get past. */
const NEGLIGIBLE = 0.1;

/**
 * With no pod to wait for, the time so far was ours, and would leave the move too little to take effect. While pods
 * are missing, a move may only be mending another writer's change, which must not put the deadline off.
 */
function isLateMove(release: Release, course: Course, countingSince: string): boolean {
  return (
    progressDeadline(release) !== undefined &&
    secondsAfter(countingSince, Math.max(deadlineSeconds(release) * NEGLIGIBLE, 2)) <= release.now &&
    release.versions.every(({ settled, proven, size }) => settled && proven >= size) &&
    !hasProgressed(release, withObservations(release, course))
  );
}

/** The cause, if the update should now be aborted for being stuck. */
export function deadlineAbort(release: Release, course: Course): string | undefined {
  if (!release.rollout.spec.progressDeadlineAbort || !isPastDeadline(release)) return undefined;
  const isMoving = wasOurDelay(release, course) || hasProgressed(release, withObservations(release, course));
  return isMoving ? undefined : deadlineMessage(release);
}
