import type { MetricResult } from '../api/argo/analysis.ts';
import type { MetricLimits } from './limits.ts';

const RETRY_AFTER_ERROR_MS = 10_000;

/** For the phase of a run, a metric or a measurement. */
export const isFinished = (phase: string | undefined): boolean =>
  phase === 'Successful' || phase === 'Failed' || phase === 'Error' || phase === 'Inconclusive';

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
