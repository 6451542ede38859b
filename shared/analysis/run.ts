import type { AnalysisRun, MetricResult } from '../api/argo/analysis.ts';
import { checksOf } from './checks.ts';
import type { Limits } from './limits.ts';

const RETRY_AFTER_ERROR_MS = 10_000;

/** How late a measurement may be in ordinary running: a timer's delay, and the query itself. */
export const FRESHNESS_GRACE_MS = 5000;

/** For the phase of a run, a metric or a measurement. */
export const isFinished = (phase: string | undefined): boolean =>
  phase === 'Successful' || phase === 'Failed' || phase === 'Error' || phase === 'Inconclusive';

/** When an unfinished metric next needs attention, in epoch milliseconds. Undefined means at once. */
export function dueAt(
  limits: Limits,
  result: MetricResult | undefined,
  runStart: string,
): number | undefined {
  const last = result?.measurements?.at(-1);
  const after = (time: string | undefined, ms: number) => (time ? Date.parse(time) + ms : undefined);
  if (!last) return limits.initialDelayMs > 0 ? after(runStart, limits.initialDelayMs) : undefined;
  if (!isFinished(last.phase)) return after(last.resumeAt ?? last.startedAt, 0);
  return after(last.finishedAt, last.phase === 'Error' ? RETRY_AFTER_ERROR_MS : limits.intervalMs);
}

/** Whether the run's phase rests on measurements that are up to date. After an outage, it does not. */
export function isFresh({ spec, status }: AnalysisRun, now: Date): boolean {
  if (isFinished(status?.phase)) return true;
  const checks = checksOf(spec);
  const startedAt = status?.startedAt;
  if (!startedAt || !checks.ok) return false;
  return checks.value.every(({ name, limits }) => {
    const result = status.metricResults?.find((candidate) => candidate.name === name);
    if (isFinished(result?.phase)) return true;
    const due = dueAt(limits, result, startedAt);
    return due !== undefined && now.getTime() <= due + FRESHNESS_GRACE_MS;
  });
}

/** Why a Successful run proves nothing. */
export function doubtAbout({ spec, status }: AnalysisRun): string | undefined {
  if (status?.phase !== 'Successful') return undefined;
  if (spec.terminate) return 'was terminated before its verdict';
  return status.metricResults?.some(({ count, dryRun }) => count || dryRun) ? undefined : 'measured nothing';
}
