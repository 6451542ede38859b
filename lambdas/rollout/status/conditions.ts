import type { RolloutCondition, RolloutStatus } from '../../../shared/api/argo/rollout.ts';
import {
  conditionOf,
  type ConditionValue,
  withCondition,
  withoutCondition,
} from '../../../shared/api/condition-list.ts';
import { isPaused, isPromoted, type Release } from '../release.ts';
import type { Course } from '../strategies/course.ts';
import { hasProgressed, isUp } from './counts.ts';
import { deadlineMessage, isPastDeadline, wasOurDelay } from './deadline.ts';
import { wasObstructed } from './obstacle.ts';

const truth = (holds: boolean) => (holds ? 'True' : 'False');

/** The conditions of a valid Rollout, given a status that holds fresh observations. */
export function conditionsFor(release: Release, status: RolloutStatus, course: Course): RolloutCondition[] {
  const failure = replicaFailure(release);
  const values = [
    progressing(release, status, course),
    available(release, status),
    completed(release),
    onceTrue(
      status,
      'Healthy',
      'RolloutHealthy',
      isUp(release, status) && !isPaused(release) && !course.isHandingOver,
    ),
    onceTrue(status, 'Paused', 'RolloutPaused', isPaused(release)),
    failure,
  ];
  let conditions = withoutCondition(status.conditions, 'InvalidSpec');
  if (!failure) conditions = withoutCondition(conditions, 'ReplicaFailure');
  for (const value of values) if (value) conditions = withCondition(conditions, value, release.now);
  return conditions;
}

/** The first rule that applies gives the reason. If none does, the condition stays as it is. */
function progressing(release: Release, status: RolloutStatus, course: Course): ConditionValue | undefined {
  const { name } = release.current;
  const before = conditionOf(status, 'Progressing')?.reason;
  const says = (value: string, reason: string, message: string, refresh = false) => ({
    type: 'Progressing',
    status: value,
    reason,
    message,
    refresh,
  });

  if (status.abort) {
    return says('False', 'RolloutAborted', `Rollout aborted update to revision ${release.current.revision}`);
  }
  if (isUp(release, status)) return says('True', 'NewReplicaSetAvailable', `ReplicaSet "${name}" is up`);
  if (isPaused(release)) return says('Unknown', 'RolloutPaused', 'The update is paused');
  if (status.currentPodHash !== release.rollout.status?.currentPodHash) {
    const reason =
      release.current.earlierRevisions.length > 0 ? 'FoundNewReplicaSet' : 'NewReplicaSetCreated';
    return says('True', reason, `Updating to ReplicaSet "${name}"`, true);
  }
  if (before === 'RolloutAborted') return says('Unknown', 'RolloutRetry', 'Trying the aborted update again');
  if (before === 'RolloutPaused') return says('Unknown', 'RolloutResumed', 'The update has been resumed');
  if (before === 'NewReplicaSetAvailable') {
    return says('True', 'ReplicaSetNotAvailable', `ReplicaSet "${name}" is not at its full size`);
  }
  if (!before || wasObstructed(status) || wasOurDelay(release, course) || hasProgressed(release, status)) {
    return says('True', 'ReplicaSetUpdated', `ReplicaSet "${name}" is making progress`, true);
  }
  return isPastDeadline(release)
    ? says('False', 'ProgressDeadlineExceeded', deadlineMessage(release))
    : undefined;
}

function available({ rollout, replicas }: Release, status: RolloutStatus): ConditionValue {
  const isRouted = !rollout.spec.strategy?.blueGreen || status.blueGreen?.activeSelector !== undefined;
  const holds = isRouted && (status.availableReplicas ?? 0) >= replicas;
  const message = holds ? 'Enough pods are available' : 'Too few pods are available';
  return { type: 'Available', status: truth(holds), reason: 'AvailableReason', message };
}

function completed(release: Release): ConditionValue {
  const holds = isPromoted(release);
  const message = holds ? 'The current version is the stable one' : 'An update has not finished';
  return { type: 'Completed', status: truth(holds), reason: 'RolloutCompleted', message };
}

/** A condition that is absent until the first time it holds. */
function onceTrue(status: RolloutStatus, type: string, reason: string, holds: boolean) {
  if (!holds && !conditionOf(status, type)) return undefined;
  return { type, status: truth(holds), reason, message: `${holds ? 'Is' : 'Is not'} ${type.toLowerCase()}` };
}

function replicaFailure({ current, versions }: Release): ConditionValue | undefined {
  const failure = [current, ...versions]
    .flatMap(({ replicaSet }) => replicaSet.status?.conditions ?? [])
    .find(({ type }) => type === 'ReplicaFailure');
  if (!failure) return undefined;
  const { type, status, reason = '', message = '' } = failure;
  return { type, status, reason, message };
}
