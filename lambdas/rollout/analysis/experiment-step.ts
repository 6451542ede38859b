import { abort } from '../progress/commands.ts';
import { pause, type Transition, type Wait } from '../progress/transition.ts';
import { isSuspended, type Release, wasResumed } from '../release.ts';
import { type Course, hasMoveToMake } from '../strategies/course.ts';
import { currentStep } from '../strategies/steps.ts';
import { currentExperiment, experimentEnding, experimentName } from './experiment.ts';
import { isTaken, unusedName } from './names.ts';

const naming = ({ status }: Release, currentExperiment: string | undefined) => ({
  canary: { ...status.canary, currentExperiment },
});

/** Names the step's Experiment, lets go of an earlier one, and aborts on a failure. */
export function judgeExperiment(release: Release, course: Course): Transition | undefined {
  const name = experimentName(release);
  if (!name && release.status.canary?.currentExperiment) {
    return { reason: 'the Experiment is no longer needed', changes: naming(release, undefined) };
  }
  const mayStart = !hasMoveToMake(course) && !isSuspended(release);
  if (currentStep(release)?.experiment && mayStart && (!name || isTaken(release, 'experiment', name))) {
    const next = unusedName(release, 'experiment', experimentEnding(release));
    return { reason: `start Experiment ${next}`, changes: naming(release, next) };
  }
  const { phase, message } = currentExperiment(release)?.status ?? {};
  if (phase !== 'Failed' && phase !== 'Error') return undefined;
  return abort(release, message || `Experiment ${name} ended as ${phase}`);
}

/** Undefined once the step may end: the Experiment has succeeded, or a user has overruled an inconclusive one. */
export function awaitExperiment(release: Release): Transition | Wait | undefined {
  const phase = currentExperiment(release)?.status?.phase;
  if (!currentStep(release)?.experiment || phase === 'Successful') return undefined;
  if (phase !== 'Inconclusive')
    return { waitingFor: `Experiment ${experimentName(release) ?? ''} to succeed` };
  return wasResumed(release) ? undefined : pause(release, 'InconclusiveExperiment');
}
