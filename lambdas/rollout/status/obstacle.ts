import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { CREATE_ERROR } from '../../../shared/api/argo/names.ts';
import type { RolloutStatus } from '../../../shared/api/argo/rollout.ts';
import {
  conditionOf,
  type FullCondition,
  withConditions,
  withoutCondition,
} from '../../../shared/delivery/conditions.ts';
import type { KubeEvent, Plan, Write } from '../../../shared/plan/controller.ts';
import { patchStatus } from '../../../shared/plan/writes.ts';
import type { Decision } from '../progress/decision.ts';
import type { Live } from '../snapshot.ts';
import { normal, type Obstacle, warning } from '../update.ts';

/** Problems quote the user's own text, which may be of any length. */
export const MAX_PROBLEM_LENGTH = 1000;

const REWIRING = 'Rewiring';

/** Whether the status was last written under an obstacle, so that its times say nothing of progress. */
export const wasObstructed = ({ conditions = [] }: RolloutStatus): boolean =>
  conditions.some(({ reason }) => ['InvalidSpec', CREATE_ERROR, REWIRING].includes(reason));

export interface Obstructed extends Pick<Live, 'rollout' | 'workload'> {
  obstacle: Obstacle;
  now: Date;
}

function conditionFor({ rollout, obstacle }: Obstructed, status: RolloutStatus): FullCondition | undefined {
  if (obstacle.kind === 'invalid') {
    const message = `The Rollout "${rollout.metadata.name}" is invalid: ${obstacle.problem}`;
    return { type: 'InvalidSpec', status: 'True', reason: 'InvalidSpec', message };
  }
  // An abort keeps the Progressing condition, since that is where clients look for it.
  if (obstacle.kind === 'refused') {
    const message = `Could not create ReplicaSet "${obstacle.name}": ${obstacle.refusal}`;
    return status.abortedAt
      ? { type: 'ReplicaFailure', status: 'True', reason: CREATE_ERROR, message }
      : { type: 'Progressing', status: 'False', reason: CREATE_ERROR, message };
  }
  if (obstacle.kind !== 'rewiring' || status.abortedAt) return undefined;
  const message = 'Taking down the routes that the spec no longer names';
  return { type: 'Progressing', status: 'Unknown', reason: REWIRING, message };
}

/** Writes `status`, with the obstacle in it. One that may be gone in a moment leaves the phase alone. */
export function reportObstacle(
  subject: Obstructed,
  status: RolloutStatus,
  news: { decisions?: Decision[]; events?: KubeEvent[] } = {},
): Write[] {
  const { decisions = [] } = news;
  const { rollout, workload, obstacle, now } = subject;
  const before = rollout.status ?? {};
  const found = conditionFor(subject, status);
  const value = found && { ...found, message: found.message.slice(0, MAX_PROBLEM_LENGTH) };
  const isNews = value && conditionOf(before, value.type)?.message !== value.message;
  const isValid = obstacle.kind === 'refused' || obstacle.kind === 'rewiring';
  const earlier = isNews || isValid ? withoutCondition(status.conditions, 'InvalidSpec') : status.conditions;
  const conditions = value ? withConditions('argo', earlier, [{ ...value, refresh: isNews }], now) : earlier;

  const progressing = conditionOf({ conditions }, 'Progressing');
  const failure =
    conditionOf({ conditions }, 'InvalidSpec') ?? (progressing?.status === 'False' ? progressing : undefined);
  const shown = failure ?? value;
  // Until the generation is observed, the service controller leaves alone the Services that the spec has dropped.
  const isJudged = obstacle.kind === 'invalid' || obstacle.kind === 'refused';
  const after = {
    ...status,
    conditions,
    observedGeneration: isJudged ? String(rollout.metadata.generation) : before.observedGeneration,
    workloadObservedGeneration:
      isJudged && workload ? String(workload.metadata.generation) : before.workloadObservedGeneration,
    ...(shown && {
      phase: failure ? 'Degraded' : 'Progressing',
      message: `${shown.reason}: ${shown.message}`,
    }),
  };
  const say = obstacle.kind === 'rewiring' ? normal : warning;
  const events = [
    ...decisions.flatMap(({ events = [] }) => events),
    ...(news.events ?? []),
    ...(isNews ? [say(rollout, value.reason, value.message)] : []),
  ];
  const reason =
    decisions.map((each) => each.reason).join('; ') || `report ${value?.reason ?? 'what was observed'}`;
  return patchStatus(argoKinds.rollout, rollout, { before, after }, { reason, events });
}

/** What a plan says of an obstacle. `status` is searched for commands that have to wait for it. */
export function explainObstacle(subject: Obstructed, status: RolloutStatus): Omit<Plan, 'writes' | 'calls'> {
  const { rollout, obstacle } = subject;
  const notice = (reason: string, message: string) => ({
    ...warning(rollout, reason, message),
    id: `${reason} ${rollout.metadata.generation}`,
  });
  const hasCommand = (status.abort && !status.abortedAt) || status.promoteFull;
  const message = conditionFor(subject, status)?.message;
  const notices = hasCommand
    ? [notice('CommandHeld', `A command waits until this is mended: ${message}`)]
    : [];
  switch (obstacle.kind) {
    case 'invalid':
      return { notices, terminal: obstacle.problem, waitingFor: 'the spec to be mended' };
    case 'refused':
      return {
        notices,
        trouble: message,
        waitingFor: `the API server to accept ReplicaSet ${obstacle.name}`,
      };
    case 'trouble':
      return {
        notices: [notice('ReconciliationError', `The update is held until this passes: ${obstacle.problem}`)],
        trouble: obstacle.problem,
        waitingFor: `this to pass: ${obstacle.problem}`,
      };
    case 'rewiring':
    case 'starting':
      return {};
  }
}
