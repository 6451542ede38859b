import type { TimedCondition } from '../api/core.ts';
import { timestamp } from '../kube/object.ts';

export type ConditionValue = Pick<TimedCondition, 'type' | 'status' | 'reason' | 'message'> & {
  /** Renews `lastUpdateTime` even if nothing else has changed. */
  refresh?: boolean;
};

export const conditionOf = (
  status: { conditions?: TimedCondition[] },
  type: string,
): TimedCondition | undefined => status.conditions?.find((condition) => condition.type === type);

/** The list with this condition in it. If it already says the same, its times are left alone. */
export function withCondition(
  conditions: TimedCondition[] = [],
  { refresh, ...value }: ConditionValue,
  now: Date,
): TimedCondition[] {
  const before = conditions.find(({ type }) => type === value.type);
  const sameStatus = before?.status === value.status;
  if (sameStatus && before.reason === value.reason && !refresh) return conditions;

  const lastUpdateTime = timestamp(now);
  const lastTransitionTime = sameStatus ? before.lastTransitionTime : lastUpdateTime;
  const after = { ...value, lastUpdateTime, lastTransitionTime };
  return before ? conditions.with(conditions.indexOf(before), after) : [...conditions, after];
}

export const withoutCondition = (conditions: TimedCondition[] = [], type: string): TimedCondition[] =>
  conditions.filter((condition) => condition.type !== type);
