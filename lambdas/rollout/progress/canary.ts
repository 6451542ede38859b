import type { CanaryStep } from '../../../shared/api/argo/rollout.ts';
import { isFastTracked, normal, pausedFor, type Release, secondsAfter, wasResumed } from '../release.ts';
import type { Course } from '../strategies/course.ts';
import { currentStep, describeStep, pauseSeconds, stepIndex, stepsOf } from '../strategies/steps.ts';
import { pause, promote, type Transition, unpaused, type Wait } from './transition.ts';

/** Takes a canary one step further, or says why it must wait. */
export function advanceCanary(release: Release, course: Course): Transition | Wait {
  const step = currentStep(release);
  if (step?.pause) return pauseStep(release, step, course);
  if (release.status.controllerPause && !isHeldForInconclusive(release)) {
    return { reason: 'clear a pause that no step asks for', changes: unpaused };
  }
  if (course.move.length > 0 || course.waitingFor) return { waitingFor: course.waitingFor };
  if (step) return completeStep(release, step);
  if (release.status.promoteFull) return promote(release, 'promoted in full');
  return promote(release, isFastTracked(release) ? 'inside the rollback window' : 'every step is done');
}

const isHeldForInconclusive = ({ status }: Release) =>
  status.pauseConditions?.some(({ reason }) => reason.startsWith('Inconclusive'));

function pauseStep(release: Release, step: CanaryStep, course: Course): Transition | Wait {
  if (wasResumed(release)) return completeStep(release, step);
  const paused = pausedFor(release, 'CanaryPauseStep');
  if (!paused) return course.move.length > 0 ? {} : pause(release, 'CanaryPauseStep');

  const { duration } = step.pause ?? {};
  if (duration === undefined) return { waitingFor: 'a promote command' };
  const until = secondsAfter(paused.startTime, pauseSeconds(duration) ?? 0);
  return until <= release.now ? completeStep(release, step) : { waitingFor: 'the pause to end', until };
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
