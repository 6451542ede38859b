import { type FullCondition, truth } from '../../shared/delivery/conditions.ts';
import { type Kind, type KubeObject, timestamp } from '../../shared/kube/object.ts';
import { type KubeEvent, MAX_MESSAGE_LENGTH, type Write } from '../../shared/plan/controller.ts';
import { difference, patchStatus } from '../../shared/plan/writes.ts';

/** A condition that is true, or false, for this reason. */
export const saying = (type: string, holds: boolean, reason: string, message: string): FullCondition => ({
  type,
  status: truth(holds),
  reason,
  message,
});

export const cut = (text: string): string => text.slice(0, MAX_MESSAGE_LENGTH);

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
