import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import type { RolloutStatus } from '../../../shared/api/argo/rollout.ts';
import {
  conditionOf,
  type ConditionValue,
  withCondition,
  withoutCondition,
} from '../../../shared/api/condition-list.ts';
import type { KubeObject } from '../../../shared/kube/object.ts';
import type { Plan } from '../../../shared/runtime/controller.ts';
import { patchStatus } from '../../../shared/runtime/writes.ts';
import { warning } from '../release.ts';

/** Problems quote the user's own text, which may be of any length. */
const MAX_MESSAGE_LENGTH = 1000;

interface Subject {
  object: KubeObject;
  status: RolloutStatus;
  now: Date;
}

export function invalidSpec(subject: Subject, problem: string): Plan {
  const message = `The Rollout "${subject.object.metadata.name}" is invalid: ${problem}`;
  const condition = { type: 'InvalidSpec', status: 'True', reason: 'InvalidSpec', message };
  return { ...blocked(subject, condition), terminal: problem, waitingFor: 'the spec to be mended' };
}

export function createRefused(subject: Subject, name: string, refusal: string): Plan {
  const message = `Could not create ReplicaSet "${name}": ${refusal}`;
  const condition = { type: 'Progressing', status: 'False', reason: 'ReplicaSetCreateError', message };
  return { ...blocked(subject, condition), waitingFor: `the API server to accept ReplicaSet ${name}` };
}

function blocked({ object, status, now }: Subject, value: ConditionValue): Plan {
  const message = value.message.slice(0, MAX_MESSAGE_LENGTH);
  const isNews = conditionOf(status, value.type)?.message !== message;
  const earlier = isNews ? withoutCondition(status.conditions, 'InvalidSpec') : status.conditions;
  const after = {
    ...status,
    observedGeneration: String(object.metadata.generation),
    conditions: withCondition(earlier, { ...value, message, refresh: isNews }, now),
    phase: 'Degraded',
    message: `${value.reason}: ${message}`,
  };
  const why = {
    reason: `report ${value.reason}`,
    events: isNews ? [warning(object, value.reason, message)] : [],
  };

  const hasCommand = (status.abort && !status.abortedAt) || status.promoteFull;
  const held = warning(object, 'CommandHeld', `A command waits until this is mended: ${message}`);
  return {
    writes: patchStatus(argoKinds.rollout, object, { before: status, after }, why),
    notices: hasCommand ? [{ ...held, id: `held-${after.observedGeneration}` }] : [],
  };
}
