import type { CanaryStep } from '../../../shared/api/argo/rollout.ts';
import { secondsAfter } from '../../../shared/plan/time.ts';
import { awaitExperiment } from '../analysis/experiment-step.ts';
import { currentExperiment } from '../analysis/experiment.ts';
import { openSlots } from '../analysis/slots.ts';
import { awaitRun } from '../analysis/verdicts.ts';
import { isFastTracked, normal, pausedFor, type Update, wasResumed } from '../update.ts';
import { type Course, hasMoveToMake } from '../strategies/course.ts';
import { currentStep, describeStep, pauseSeconds, stepIndex, stepsOf } from '../strategies/steps.ts';
import { pause, promote, type Decision, unpaused, type Wait } from './decision.ts';

/** Takes a canary one step further, or says why it must wait. */
export function advanceCanary(update: Update, course: Course): Decision | Wait {
  const step = currentStep(update);
  const obstacle = step?.pause ? awaitPause(update, step.pause, course) : awaitStep(update, course);
  return (
    obstacle ?? awaitRun(update, course, 'Background') ?? (step ? completeStep(update, step) : finish(update))
  );
}

function awaitStep(update: Update, course: Course): Decision | Wait | undefined {
  const isOverruling = currentExperiment(update)?.status?.phase === 'Inconclusive' && wasResumed(update);
  if (update.status.controllerPause && !isOverruling) {
    return { reason: 'clear a pause that no step asks for', changes: unpaused };
  }
  const isInPlace = course.move.length === 0 && !course.waitingFor;
  return (
    awaitRun(update, course, 'Step') ??
    awaitExperiment(update) ??
    (isInPlace ? undefined : { waitingFor: course.waitingFor })
  );
}

function finish(update: Update): Decision {
  if (update.status.promoteFull) return promote(update, 'promoted in full');
  return promote(update, isFastTracked(update) ? 'inside the rollback window' : 'every step is done');
}

function awaitPause(
  update: Update,
  { duration }: NonNullable<CanaryStep['pause']>,
  course: Course,
): Decision | Wait | undefined {
  if (wasResumed(update)) return undefined;
  const paused = pausedFor(update, 'CanaryPauseStep');
  if (!paused) {
    // Whoever sees the pause may look up the run that the status names.
    const isRunMissing = openSlots(update, course).some(({ record, run }) => record && !run);
    if (course.isSettling) return { waitingFor: course.waitingFor };
    return hasMoveToMake(course) || isRunMissing ? {} : pause(update, 'CanaryPauseStep');
  }

  if (duration === undefined) return { waitingFor: 'a promote command' };
  const until = secondsAfter(paused.startTime, pauseSeconds(duration) ?? 0);
  return until <= update.now ? undefined : { waitingFor: 'the pause to end', until };
}

function completeStep(update: Update, step: CanaryStep): Decision {
  const done = stepIndex(update) + 1;
  const reason = `Step ${done}/${stepsOf(update).length} completed (${describeStep(step)})`;
  return {
    reason,
    changes: { ...unpaused, currentStepIndex: done },
    events: [
      normal(update.rollout, 'RolloutStepCompleted', reason),
      ...(update.status.controllerPause
        ? [normal(update.rollout, 'RolloutResumed', 'The pause is over')]
        : []),
    ],
  };
}
