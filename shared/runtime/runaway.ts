// Lambda's own loop detection is off, since timers are a loop. This takes its place: a budget for each key that
// a fight with another writer, or a planner that keeps waking itself, soon spends. Times are epoch milliseconds.

import type { FollowUp, LeaseRecord } from './lease.ts';

/** A key earns one reconcile in this long. So it is also the longest that the guard holds back a command. */
export const PACE_MS = 5000;
/** How many reconciles a key can save up. */
export const BURST = 200;

export interface Guard {
  now: () => number;
  /** Told when a reconcile is put off. */
  onSlowed: (until: number) => void;
}

/** Runs `reconcile` if the key can afford it, and otherwise asks for a wake when it can. */
export const withinBudget =
  (
    { now, onSlowed }: Guard,
    reconcile: (failures: number, churn?: string) => Promise<FollowUp & Omit<LeaseRecord, 'refilledAt'>>,
  ) =>
  async ({ failures, churn, ...history }: LeaseRecord): Promise<FollowUp & LeaseRecord> => {
    const time = now();
    // No key can owe more than its whole budget. A little more is skew; much more, a clock that stepped back.
    const latest = time + BURST * PACE_MS;
    const refilledAt = history.refilledAt > latest + PACE_MS ? time : Math.min(history.refilledAt, latest);
    const affordableAt = refilledAt - (BURST - 1) * PACE_MS;
    if (affordableAt > time) {
      onSlowed(affordableAt);
      return { at: affordableAt, failures, churn, refilledAt };
    }
    return { ...(await reconcile(failures, churn)), refilledAt: Math.max(refilledAt, time) + PACE_MS };
  };
