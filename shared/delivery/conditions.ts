import { timestamp } from '../kube/object.ts';

export interface ConditionValue {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  observedGeneration?: number;
  /** Renews `lastUpdateTime` even if nothing else has changed. */
  refresh?: boolean;
}

interface StoredCondition extends ConditionValue {
  lastTransitionTime?: string;
  lastUpdateTime?: string;
}

interface Dialect {
  /** What must differ for `lastTransitionTime` to move. */
  transitions: (keyof ConditionValue)[];
  /** What must differ for the condition, and its `lastUpdateTime`, to be written again. Absent if it has no such time. */
  updates?: (keyof ConditionValue)[];
  isSorted?: true;
  maxMessageBytes?: number;
}

/** Each API's clients expect its own habits. */
const DIALECTS = {
  argo: { transitions: ['status'], updates: ['status', 'reason'] },
  kusionstack: { transitions: ['status'], updates: ['status', 'reason', 'message'], maxMessageBytes: 1024 },
  shipper: { transitions: ['status'], isSorted: true, maxMessageBytes: 2000 },
  numaplane: { transitions: ['status', 'reason'], isSorted: true, maxMessageBytes: 1024 },
} satisfies Record<string, Dialect>;

export const truth = (holds: unknown): string => (holds ? 'True' : 'False');

export const conditionOf = <T extends { type: string }>(
  status: { conditions?: T[] } | undefined,
  type: string,
): T | undefined => status?.conditions?.find((condition) => condition.type === type);

export const isTrue = (status: { conditions?: ConditionValue[] } | undefined, type: string): boolean =>
  conditionOf(status, type)?.status === 'True';

/** The list with these conditions in it. The times of one that says nothing new are left alone. */
export function withConditions<T extends StoredCondition>(
  api: keyof typeof DIALECTS,
  conditions: T[] | undefined,
  values: (Omit<T, 'lastTransitionTime' | 'lastUpdateTime'> & ConditionValue)[],
  now: Date,
): T[] {
  const dialect: Dialect = DIALECTS[api];
  const list = values.reduce((before, value) => {
    const last = conditionOf({ conditions: before }, value.type);
    const next = stamped(dialect, last, value, now) as T;
    return last ? before.with(before.indexOf(last), next) : [...before, next];
  }, conditions ?? []);
  return dialect.isSorted ? list.toSorted((a, b) => (a.type < b.type ? -1 : 1)) : list;
}

function stamped(
  { transitions, updates, maxMessageBytes }: Dialect,
  last: StoredCondition | undefined,
  { refresh, ...given }: ConditionValue,
  now: Date,
): StoredCondition {
  // Cut as bytes, since the server would not store half of a character as it was sent.
  const message = given.message && Buffer.from(given.message).toString('utf8', 0, maxMessageBytes);
  const value: ConditionValue = { ...given, ...(message && { message }) };
  const isSameIn = (fields: Dialect['transitions']) => fields.every((each) => last?.[each] === value[each]);
  if (last && updates && isSameIn(updates) && !refresh) return last;
  const lastTransitionTime = isSameIn(transitions) ? last?.lastTransitionTime : timestamp(now);
  return {
    ...value,
    ...(updates && { lastUpdateTime: timestamp(now) }),
    ...(lastTransitionTime && { lastTransitionTime }),
  };
}

export const withoutCondition = <T extends { type: string }>(
  conditions: T[] | undefined,
  type: string,
): T[] => (conditions ?? []).filter((condition) => condition.type !== type);

/** As every API but Shipper's requires it. */
export type FullCondition = ConditionValue & { reason: string; message: string };
