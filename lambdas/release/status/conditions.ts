import type { ShipperCondition } from '../../../shared/api/shipper/condition.ts';
import { timestamp } from '../../../shared/kube/object.ts';

/** The reason and message of a condition. */
export interface Cause {
  reason: string;
  message: string;
}

const MAX_MESSAGE_BYTES = 2000;

export const findCondition = <T extends ShipperCondition>(conditions: T[] | undefined, type: string) =>
  conditions?.find((condition) => condition.type === type);

export const isTrue = (conditions: ShipperCondition[] | undefined, type: string): boolean =>
  findCondition(conditions, type)?.status === 'True';

export const truth = (holds: boolean): string => (holds ? 'True' : 'False');

/** True unless there is a cause for it not to be. */
export const unless = (type: string, cause: Cause | undefined): ShipperCondition => ({
  type,
  status: truth(!cause),
  ...cause,
});

/** The list with these in it, sorted by type. A condition's time moves only when its status does. */
export function conditionList<T extends ShipperCondition>(before: T[] = [], values: T[], now: Date): T[] {
  const updated = values.map((value) => {
    const last = findCondition(before, value.type);
    const lastTransitionTime = last?.status === value.status ? last.lastTransitionTime : timestamp(now);
    // Cut as bytes, since the server would not store half of a character as it was sent.
    const message = value.message && Buffer.from(value.message).toString('utf8', 0, MAX_MESSAGE_BYTES);
    return { ...value, ...(message && { message }), ...(lastTransitionTime && { lastTransitionTime }) };
  });
  const kept = before.filter(({ type }) => !findCondition(values, type));
  return [...kept, ...updated].sort((a, b) => (a.type < b.type ? -1 : 1));
}

/** Whether the list did not say this before. */
export function isNews(
  before: ShipperCondition[] | undefined,
  { type, status, reason }: ShipperCondition,
): boolean {
  const last = findCondition(before, type);
  return last?.status !== status || last.reason !== reason;
}
