import { isFinished } from '../../shared/analysis/run.ts';
import type { AnalysisPhase, AnalysisRunStatus } from '../../shared/api/argo/analysis.ts';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { type KubeObject, timestamp } from '../../shared/kube/object.ts';
import type { KubeEvent } from '../../shared/plan/controller.ts';
import { eventAbout } from '../../shared/plan/writes.ts';
import type { AnalysisPass, MetricState } from './pass.ts';
import { assess, resultOf } from './results.ts';
import { clip } from './storage.ts';

const worstFirst: AnalysisPhase[] = ['Failed', 'Error', 'Inconclusive'];

/** The worst verdict of the metrics that count, if any of them has ended badly. */
export const badPhase = (metrics: MetricState[]): AnalysisPhase | undefined =>
  worstFirst.find((phase) => metrics.some(({ check, result }) => !check.dryRun && result?.phase === phase));

export function statusOf({ run, now, startedAt }: AnalysisPass, metrics: MetricState[]): AnalysisRunStatus {
  const bad = badPhase(metrics);
  const isOver = bad || run.spec.terminate || metrics.every(({ result }) => isFinished(result?.phase));
  const metricResults = metrics.flatMap((metric) => {
    const { check, result } = metric;
    return result ? [{ ...result, message: (check.dryRun && explain(metric)) || result.message }] : [];
  });
  const counted = metrics.filter(({ check }) => !check.dryRun);
  const causes = counted.filter(({ result }) => bad && result?.phase === bad).map(explain);
  return {
    phase: isOver ? (bad ?? 'Successful') : 'Running',
    message: causes.find(Boolean) ?? (run.spec.terminate ? 'Run Terminated' : undefined),
    startedAt,
    completedAt: isOver ? timestamp(now) : undefined,
    metricResults: metricResults.length > 0 ? metricResults : undefined,
    runSummary: summarize(counted),
    dryRunSummary: summarize(metrics.filter(({ check }) => check.dryRun)),
  };
}

/** In Argo's words, which alerts and notification templates match. */
function explain({ check, result }: MetricState): string | undefined {
  const cause = result && assess(result, check.limits).cause;
  if (!cause) return undefined;
  const verdict = `assessed ${result.phase} due to ${cause}`;
  if (check.dryRun) return `Metric ${verdict}`;
  return `Metric "${check.name}" ${verdict}${result.message ? `: "Error Message: ${result.message}"` : ''}`;
}

function summarize(metrics: MetricState[]): AnalysisRunStatus['runSummary'] {
  const ended = (phase: AnalysisPhase) =>
    metrics.filter(({ result }) => result?.phase === phase).length || undefined;
  return {
    count: metrics.length || undefined,
    successful: ended('Successful'),
    failed: ended('Failed'),
    inconclusive: ended('Inconclusive'),
    error: ended('Error'),
  };
}

/** One for unknown fields as the run starts, one for each metric that this status ends, and one if it ends the run. */
export function eventsOf({ run, warnings }: AnalysisPass, status: AnalysisRunStatus): KubeEvent[] {
  const metrics = (status.metricResults ?? [])
    .filter(({ name, phase }) => isFinished(phase) && !isFinished(resultOf(run, name)?.phase))
    .map(({ name, phase }) =>
      verdictEvent(run, 'Metric', phase, `Metric '${name}' Completed. Result: ${phase}`),
    );
  const ignored = { type: 'Warning', reason: 'FieldIgnored', message: clip(warnings.join('; ')) } as const;
  return [
    ...(ignored.message && !run.status?.startedAt ? [eventAbout(argoKinds.analysisRun, run, ignored)] : []),
    ...metrics,
    ...(isFinished(status.phase) ? [runEvent(run, status)] : []),
  ];
}

export const runEvent = (run: KubeObject, { phase, message }: AnalysisRunStatus): KubeEvent =>
  verdictEvent(
    run,
    'AnalysisRun',
    phase,
    `Analysis Completed. Result: ${phase}${message ? `. ${message}` : ''}`,
  );

function verdictEvent(run: KubeObject, subject: string, phase: AnalysisPhase, message: string): KubeEvent {
  const type = phase === 'Failed' || phase === 'Error' ? 'Warning' : 'Normal';
  return eventAbout(argoKinds.analysisRun, run, { type, reason: `${subject}${phase}`, message });
}
