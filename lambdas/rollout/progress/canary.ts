import type { CanaryStep } from '../../../shared/api/argo/rollout.ts';
import { secondsAfter } from '../../../shared/runtime/time.ts';
import { awaitExperiment } from '../analysis/experiment-step.ts';
import { currentExperiment } from '../analysis/experiment.ts';
import { openSlots } from '../analysis/slots.ts';
import { awaitRun } from '../analysis/verdicts.ts';
import { isFastTracked, normal, pausedFor, type Release, wasResumed } from '../release.ts';
import { type Course, hasMoveToMake } from '../strategies/course.ts';
import { currentStep, describeStep, pauseSeconds, stepIndex, stepsOf } from '../strategies/steps.ts';
import { pause, promote, type Transition, unpaused, type Wait } from './transition.ts';

/** Takes a canary one step further, or says why it must wait. */
export function advanceCanary(release: Release, course: Course): Transition | Wait {
  const step = currentStep(release);
  const obstacle = step?.pause ? awaitPause(release, step.pause, course) : awaitStep(release, course);
  return (
    obstacle ??
    awaitRun(release, course, 'Background') ??
    (step ? completeStep(release, step) : finish(release))
  );
}

function awaitStep(release: Release, course: Course): Transition | Wait | undefined {
  const isOverruling = currentExperiment(release)?.status?.phase === 'Inconclusive' && wasResumed(release);
  if (release.status.controllerPause && !isOverruling) {
    return { reason: 'clear a pause that no step asks for', changes: unpaused };
  }
  const isInPlace = course.move.length === 0 && !course.waitingFor;
  return (
    awaitRun(release, course, 'Step') ??
    awaitExperiment(release) ??
    (isInPlace ? undefined : { waitingFor: course.waitingFor })
  );
}

function finish(release: Release): Transition {
  if (release.status.promoteFull) return promote(release, 'promoted in full');
  return promote(release, isFastTracked(release) ? 'inside the rollback window' : 'every step is done');
}

function awaitPause(
  release: Release,
  { duration }: NonNullable<CanaryStep['pause']>,
  course: Course,
): Transition | Wait | undefined {
  if (wasResumed(release)) return undefined;
  const paused = pausedFor(release, 'CanaryPauseStep');
  if (!paused) {
    // Whoever sees the pause may look up the run that the status names.
    const isRunMissing = openSlots(release, course).some(({ record, run }) => record && !run);
    if (course.isSettling) return { waitingFor: course.waitingFor };
    return hasMoveToMake(course) || isRunMissing ? {} : pause(release, 'CanaryPauseStep');
  }

  if (duration === undefined) return { waitingFor: 'a promote command' };
  const until = secondsAfter(paused.startTime, pauseSeconds(duration) ?? 0);
  return until <= release.now ? undefined : { waitingFor: 'the pause to end', until };
}

function completeStep(release: Release, step: CanaryStep): Transition {
  const done = stepIndex(release) + 1;
  const reason = `Step ${done}/${stepsOf(release).length} completed (${describeStep(step)})`;
  return {
    reason,
    changes: { ...unpaused, currentStepIndex: done },
    events: [
      normal(release.rollout, 'RolloutStepCompleted', reason),
      ...(release.status.controllerPause
        ? [normal(release.rollout, 'RolloutResumed', 'The pause is over')]
        : []),
    ],
  };
}
