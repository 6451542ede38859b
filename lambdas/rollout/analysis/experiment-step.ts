import { abort } from '../progress/commands.ts';
import { type Decision, pause, type Wait } from '../progress/decision.ts';
import { type Course, hasMoveToMake } from '../strategies/course.ts';
import { currentStep } from '../strategies/steps.ts';
import { isSuspended, type Update, wasResumed } from '../update.ts';
import { currentExperiment, experimentEnding, experimentName } from './experiment.ts';
import { isTaken, unusedName } from './names.ts';

const naming = ({ status }: Update, currentExperiment: string | undefined) => ({
  canary: { ...status.canary, currentExperiment },
});

/** Names the step's Experiment, lets go of an earlier one, and aborts on a failure. */
export function judgeExperiment(update: Update, course: Course): Decision | undefined {
  const name = experimentName(update);
  if (!name && update.status.canary?.currentExperiment) {
    return { reason: 'the Experiment is no longer needed', changes: naming(update, undefined) };
  }
  const mayStart = !hasMoveToMake(course) && !isSuspended(update);
  if (currentStep(update)?.experiment && mayStart && (!name || isTaken(update, 'experiment', name))) {
    const next = unusedName(update, 'experiment', experimentEnding(update));
    return { reason: `start Experiment ${next}`, changes: naming(update, next) };
  }
  const { phase, message } = currentExperiment(update)?.status ?? {};
  if (phase !== 'Failed' && phase !== 'Error') return undefined;
  return abort(update, message || `Experiment ${name} ended as ${phase}`);
}

/** Undefined once the step may end: the Experiment has succeeded, or a user has overruled an inconclusive one. */
export function awaitExperiment(update: Update): Decision | Wait | undefined {
  const phase = currentExperiment(update)?.status?.phase;
  if (!currentStep(update)?.experiment || phase === 'Successful') return undefined;
  if (phase !== 'Inconclusive')
    return { waitingFor: `Experiment ${experimentName(update) ?? ''} to succeed` };
  return wasResumed(update) ? undefined : pause(update, 'InconclusiveExperiment');
}
