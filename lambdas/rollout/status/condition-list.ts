import type { RolloutCondition, RolloutStatus } from '../../../shared/api/argo/rollout.ts';
import { timestamp } from '../../../shared/kube/object.ts';

export type ConditionValue = Pick<RolloutCondition, 'type' | 'status' | 'reason' | 'message'> & {
  /** Renews `lastUpdateTime` even if nothing else has changed. */
  refresh?: boolean;
};

export const conditionOf = (status: RolloutStatus, type: string): RolloutCondition | undefined =>
  status.conditions?.find((condition) => condition.type === type);

/** The list with this condition in it. If it already says the same, its times are left alone. */
export function withCondition(
  conditions: RolloutCondition[] = [],
  { refresh, ...value }: ConditionValue,
  now: Date,
): RolloutCondition[] {
  const before = conditions.find(({ type }) => type === value.type);
  const sameStatus = before?.status === value.status;
  if (sameStatus && before.reason === value.reason && !refresh) return conditions;

  const lastUpdateTime = timestamp(now);
  const lastTransitionTime = sameStatus ? before.lastTransitionTime : lastUpdateTime;
  const after = { ...value, lastUpdateTime, lastTransitionTime };
  return before ? conditions.with(conditions.indexOf(before), after) : [...conditions, after];
}

export const withoutCondition = (conditions: RolloutCondition[] = [], type: string): RolloutCondition[] =>
  conditions.filter((condition) => condition.type !== type);
