import type { ShipperCondition } from '../../../shared/api/shipper/condition.ts';
import { conditionOf, truth } from '../../../shared/delivery/conditions.ts';

/** The reason and message of a condition. */
export interface Cause {
  reason: string;
  message: string;
}

/** Shipper's reason for whatever a block stops. */
export const BLOCKED = 'RolloutsBlocked';

/** True unless there is a cause for it not to be. */
export const unless = (type: string, cause: Cause | undefined): ShipperCondition => ({
  type,
  status: truth(!cause),
  ...cause,
});

/** Whether the list did not say this before. */
export function isNews(
  before: ShipperCondition[] | undefined,
  { type, status, reason }: ShipperCondition,
): boolean {
  const last = conditionOf({ conditions: before }, type);
  return last?.status !== status || last.reason !== reason;
}
