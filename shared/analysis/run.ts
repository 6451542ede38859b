import type { AnalysisRun, MetricResult } from '../api/argo/analysis.ts';
import type { MetricLimits } from './limits.ts';

const RETRY_AFTER_ERROR_MS = 10_000;

/** Longer than from one resync to the last key of the next, by default. */
const NEAR_MS = 30 * 60_000;

/** For the phase of a run, a metric or a measurement. */
export const isFinished = (phase: string | undefined): boolean =>
  phase === 'Successful' || phase === 'Failed' || phase === 'Error' || phase === 'Inconclusive';

/** When a finished run's time to live ends, if it has one. */
export function expiryOf({ spec, status }: AnalysisRun): Date | undefined {
  const { phase, completedAt } = status ?? {};
  const { secondsAfterCompletion, secondsAfterSuccess, secondsAfterFailure } = spec?.ttlStrategy ?? {};
  const forVerdict =
    phase === 'Successful' ? secondsAfterSuccess : phase === 'Failed' ? secondsAfterFailure : undefined;
  const seconds = forVerdict ?? secondsAfterCompletion;
  return seconds === undefined || !completedAt
    ? undefined
    : new Date(Date.parse(completedAt) + seconds * 1000);
}

/** Only an expiry that is near gets a timer, which would otherwise wake the run every 15 minutes. Resync sees it come near. */
export const isNear = (expiry: Date, now: Date): boolean => expiry.getTime() - now.getTime() <= NEAR_MS;

/** When an unfinished metric next needs attention, in epoch milliseconds. Undefined means at once. */
export function dueAt(
  limits: MetricLimits,
  result: MetricResult | undefined,
  runStart: string,
): number | undefined {
  const last = result?.measurements?.at(-1);
  const after = (time: string | undefined, ms: number) => (time ? Date.parse(time) + ms : undefined);
  if (!last) return limits.initialDelayMs > 0 ? after(runStart, limits.initialDelayMs) : undefined;
  if (!isFinished(last.phase)) return after(last.resumeAt ?? last.startedAt, 0);
  return after(last.finishedAt, last.phase === 'Error' ? RETRY_AFTER_ERROR_MS : limits.intervalMs);
}
