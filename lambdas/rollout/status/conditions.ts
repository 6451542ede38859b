import { HELD } from '../../../shared/api/argo/names.ts';
import type { RolloutCondition, RolloutStatus } from '../../../shared/api/argo/rollout.ts';
import {
  conditionOf,
  type FullCondition,
  truth,
  withConditions,
} from '../../../shared/delivery/conditions.ts';
import { withoutStaleCause } from '../group.ts';
import type { Course } from '../strategies/course.ts';
import { isPaused, isPromoted, type Update } from '../update.ts';
import { hasProgressed, isUp } from './counts.ts';
import { deadlineMessage, isPastDeadline, wasOurDelay } from './deadline.ts';
import { wasObstructed } from './obstacle.ts';

/** The conditions of a valid Rollout, given a status that holds fresh observations. */
export function conditionsFor(update: Update, status: RolloutStatus, course: Course): RolloutCondition[] {
  const failure = replicaFailure(update);
  const values = [
    progressing(update, status, course),
    available(update, status),
    completed(update),
    onceTrue(
      status,
      'Healthy',
      'RolloutHealthy',
      isUp(update, status) && !isPaused(update) && !course.isHandingOver,
    ),
    onceTrue(status, 'Paused', 'RolloutPaused', isPaused(update)),
    failure,
    held(update, status),
  ];
  const over = ['InvalidSpec', !failure && 'ReplicaFailure', !update.hold && HELD];
  const conditions = withoutStaleCause(status)?.filter(({ type }) => !over.includes(type));
  return withConditions(
    'argo',
    conditions,
    values.filter((value) => !!value),
    update.now,
  );
}

/** The first rule that applies gives the reason. If none does, the condition stays as it is. */
function progressing(update: Update, status: RolloutStatus, course: Course): FullCondition | undefined {
  const { name } = update.current;
  const before = conditionOf(status, 'Progressing')?.reason;
  const says = (value: string, reason: string, message: string, refresh = false) => ({
    type: 'Progressing',
    status: value,
    reason,
    message,
    refresh,
  });

  if (status.abort) {
    return says('False', 'RolloutAborted', `Rollout aborted update to revision ${update.current.revision}`);
  }
  if (isUp(update, status)) return says('True', 'NewReplicaSetAvailable', `ReplicaSet "${name}" is up`);
  if (isPaused(update)) return says('Unknown', 'RolloutPaused', 'The update is paused');
  if (status.currentPodHash !== update.rollout.status?.currentPodHash) {
    const reason = update.current.earlierRevisions.length > 0 ? 'FoundNewReplicaSet' : 'NewReplicaSetCreated';
    return says('True', reason, `Updating to ReplicaSet "${name}"`, true);
  }
  if (before === 'RolloutAborted') return says('Unknown', 'RolloutRetry', 'Trying the aborted update again');
  if (before === 'RolloutPaused') return says('Unknown', 'RolloutResumed', 'The update has been resumed');
  if (before === 'NewReplicaSetAvailable') {
    return says('True', 'ReplicaSetNotAvailable', `ReplicaSet "${name}" is not at its full size`);
  }
  if (!before || wasObstructed(status) || wasOurDelay(update, course) || hasProgressed(update, status)) {
    return says('True', 'ReplicaSetUpdated', `ReplicaSet "${name}" is making progress`, true);
  }
  return isPastDeadline(update)
    ? says('False', 'ProgressDeadlineExceeded', deadlineMessage(update))
    : undefined;
}

function available({ rollout, replicas }: Update, status: RolloutStatus): FullCondition {
  const isRouted = !rollout.spec.strategy?.blueGreen || status.blueGreen?.activeSelector !== undefined;
  const holds = isRouted && (status.availableReplicas ?? 0) >= replicas;
  const message = holds ? 'Enough pods are available' : 'Too few pods are available';
  return { type: 'Available', status: truth(holds), reason: 'AvailableReason', message };
}

function completed(update: Update): FullCondition {
  const holds = isPromoted(update);
  const message = holds ? 'The current version is the stable one' : 'An update has not finished';
  return { type: 'Completed', status: truth(holds), reason: 'RolloutCompleted', message };
}

/** A condition that is absent until the first time it holds. */
function onceTrue(status: RolloutStatus, type: string, reason: string, holds: boolean) {
  if (!holds && !conditionOf(status, type)) return undefined;
  return { type, status: truth(holds), reason, message: `${holds ? 'Is' : 'Is not'} ${type.toLowerCase()}` };
}

function held({ hold }: Update, status: RolloutStatus): FullCondition | undefined {
  if (!hold) return undefined;
  const { kind: reason, message } = hold;
  return {
    type: HELD,
    status: 'True',
    reason,
    message,
    refresh: conditionOf(status, HELD)?.message !== message,
  };
}

function replicaFailure({ current, versions }: Update): FullCondition | undefined {
  const failure = [current, ...versions]
    .flatMap(({ replicaSet }) => replicaSet.status?.conditions ?? [])
    .find(({ type }) => type === 'ReplicaFailure');
  if (!failure) return undefined;
  const { type, status, reason = '', message = '' } = failure;
  return { type, status, reason, message };
}
