import { KubeError } from '../kube/errors.ts';
import type { FollowUp } from './lease.ts';
import type { Outcome } from './reconcile.ts';

/** The least wait, so that a planner that keeps asking for the past cannot run away. */
const MIN_DELAY_MS = 1000;
/** An abort that met a fault waits this long at most, once the fault has ended. */
const MAX_BACKOFF_MS = 60_000;

/** When to reconcile next. `failures` counts the reconciles in a row that had to be retried, before this one. */
export function followUp(outcome: Outcome, failures: number, now: number, random = Math.random): FollowUp {
  const asked = outcome.plan?.wakeAt?.getTime();
  const wakeAt = asked === undefined || asked > now ? asked : now + MIN_DELAY_MS;
  const ceiling = Math.min(MIN_DELAY_MS * 2 ** (failures + 1), MAX_BACKOFF_MS);
  const retryAt = now + (ceiling * (1 + random())) / 2;
  // A timer, such as a progress deadline, still fires while a write is being refused.
  const retryOrTimerAt = asked !== undefined && asked > now ? Math.min(retryAt, asked) : retryAt;

  switch (outcome.end) {
    case 'settled':
      return { at: wakeAt, failures: 0 };
    case 'out-of-time':
    case 'pass-limit':
      return { at: now + MIN_DELAY_MS, failures };
    case 'refused': {
      const seconds = [...outcome.refusals.values()].map(({ retryAfterSeconds = 0 }) => retryAfterSeconds);
      return { at: retryOrTimerAt + Math.max(0, ...seconds) * 1000, failures: failures + 1 };
    }
    case 'member-down':
    case 'troubled':
    case 'repeated-plan':
      return { at: retryOrTimerAt, failures: failures + 1 };
    case 'failed': {
      const seconds = outcome.error instanceof KubeError ? (outcome.error.retryAfterSeconds ?? 0) : 0;
      return { at: retryAt + seconds * 1000, failures: failures + 1 };
    }
  }
}
