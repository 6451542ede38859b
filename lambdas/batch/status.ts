import type { TimedCondition } from '../../shared/api/core.ts';
import { conditionOf, withCondition } from '../../shared/delivery/conditions.ts';
import { type Kind, type KubeObject, timestamp } from '../../shared/kube/object.ts';
import { type KubeEvent, MAX_MESSAGE_LENGTH, type Write } from '../../shared/plan/controller.ts';
import { difference, patchStatus } from '../../shared/plan/writes.ts';

interface Status {
  conditions?: TimedCondition[];
}

export interface Verdict {
  holds: boolean;
  reason: string;
  message: string;
}

export const cut = (text: string): string => text.slice(0, MAX_MESSAGE_LENGTH);

/** The conditions with this one among them. Its times move only if it says something new. */
export function stating(status: Status, type: string, verdict: Verdict, now: Date): TimedCondition[] {
  const message = cut(verdict.message);
  const refresh = conditionOf(status, type)?.message !== message;
  const value = { type, status: verdict.holds ? 'True' : 'False', reason: verdict.reason, message, refresh };
  return withCondition(status.conditions, value, now);
}

/** Writes a Rollout's or a run's status, with the time, if it has changed. */
export function saveStatus(
  kind: Kind,
  object: KubeObject & { status?: object },
  status: object,
  why: { reason: string; events: KubeEvent[]; now: Date },
): Write[] {
  const before = object.status ?? {};
  const after = { ...status, observedGeneration: object.metadata.generation };
  if (!difference(before, after)) return [];
  const { reason, events, now } = why;
  return patchStatus(
    kind,
    object,
    { before, after: { ...after, lastUpdateTime: timestamp(now) } },
    { reason, events },
  );
}
