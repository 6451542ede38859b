import { isObserved, type NumaflowObject } from '../../../shared/api/numaplane/numaflow.ts';
import { complaintOf } from '../complaint.ts';
import { familyOf } from '../family.ts';
import { ailmentOf } from '../pipeline/health.ts';
import { canIngest } from '../pipeline/spec.ts';
import type { TrialOutcome } from '../progressive.ts';
import type { PipelineRollout, Scene } from '../snapshot.ts';
import { unfitness } from './health.ts';

/** A service is as good as the pipelines that have tried it. It has no deadline of its own. */
export function assessService(scene: Scene, trial: NumaflowObject): TrialOutcome {
  const members = scene.members.filter(({ object }) => !object.metadata.deletionTimestamp);
  const named = (result: TrialOutcome['result']) =>
    members
      .filter((member) => resultOf(scene, member, trial) === result)
      .map(({ object }) => object.metadata.name);
  const { name } = trial.metadata;
  const failed = named('Failure').map((each) => `Pipeline ${each} failed`);
  const [undecided] = [...named('Unknown'), ...scene.newcomers];
  const hasFailed = isObserved(trial) && trial.status?.phase === 'Failed';
  if (failed.length > 0 || (hasFailed && !undecided)) {
    const own = hasFailed ? [`InterStepBufferService ${name} failed: ${complaintOf(trial)}`] : [];
    return { result: 'Failure', reasons: [...failed, ...own] };
  }
  const unfit = unfitness(scene, trial);
  if (unfit) return { result: 'Unknown', waitingFor: `a healthy trial: ${unfit.message}` };
  return undecided
    ? { result: 'Unknown', waitingFor: `PipelineRollout ${undecided} to try ${name}` }
    : { result: 'Success' };
}

function resultOf(
  scene: Scene,
  { object, status }: PipelineRollout,
  trial: NumaflowObject,
): TrialOutcome['result'] {
  const { name } = trial.metadata;
  const record = status.progressiveStatus?.upgradingPipelineStatus;
  const hasTried = record?.interStepBufferServiceName === name && !record.discontinued;
  if (hasTried && record.assessmentResult === 'Failure') return 'Failure';

  const { promoted } = familyOf(object, scene.pipelines);
  if (promoted?.spec.interStepBufferServiceName !== name) return 'Unknown';
  if (hasTried) return record.assessmentResult === 'Success' ? 'Success' : 'Unknown';
  // It was created on the trial service, with nothing to be compared against, so no assessment will ever come.
  return canIngest(promoted.spec) && ailmentOf(scene, promoted) ? 'Unknown' : 'Success';
}
