// How Rollouts, Experiments, Releases and batch runs create, judge and end an AnalysisRun. When to ask, what the
// run is called and what follows from its verdict are each controller's own business.
import { checksOf } from '../analysis/checks.ts';
import { dueAt, isFinished } from '../analysis/run.ts';
import { type Built, type RunRequest, runSpecFor, type Templates } from '../analysis/templates.ts';
import type { AnalysisPhase, AnalysisRun } from '../api/argo/analysis.ts';
import { argoKinds } from '../api/argo/kinds.ts';
import { argoLabels } from '../api/argo/names.ts';
import type { Kind, KubeObject, NewMeta } from '../kube/object.ts';
import type { KubeEvent, Write } from '../plan/controller.ts';
import { create, edit, eventAbout } from '../plan/writes.ts';

/** How late a measurement may be in ordinary running: a timer's delay, and the query itself. */
const FRESHNESS_GRACE_MS = 5000;

export interface NewRun {
  metadata: NewMeta;
  /** Who asked for the run, and is warned of what its templates hold to no effect. */
  owner: [Kind, KubeObject];
  /** What the run must be labelled with for this installation to measure it. */
  instanceId?: string;
  reason: string;
}

export function startRun(request: RunRequest, templates: Templates, run: NewRun): Built<Write[]> {
  const spec = runSpecFor(request, templates);
  if (!spec.ok) return spec;
  const { instanceId, reason } = run;
  const labels = { ...run.metadata.labels, ...(instanceId && { [argoLabels.instanceId]: instanceId }) };
  const metadata = { ...run.metadata, namespace: request.namespace, labels };
  const message = spec.warnings?.join('; ');
  const events = message
    ? [eventAbout(...run.owner, { type: 'Warning', reason: 'FieldIgnored', message })]
    : [];
  return {
    ok: true,
    value: create(argoKinds.analysisRun, { metadata, spec: spec.value }, { reason, events }),
  };
}

/** Terminates every unfinished run that is not named in `wanted`. */
export function endRuns(
  runs: AnalysisRun[],
  wanted: (string | undefined)[],
  announce?: (name: string) => KubeEvent,
): Write[] {
  return runs
    .filter(({ metadata, status }) => !wanted.includes(metadata.name) && !isFinished(status?.phase))
    .flatMap((run) => {
      const { name } = run.metadata;
      const reason = `terminate AnalysisRun ${name}, whose verdict is no longer wanted`;
      const events = announce && [announce(name)];
      return edit(argoKinds.analysisRun, run, { spec: { terminate: true } }, { reason, events });
    });
}

/** What a run means for the release. Failed and Error stop it. After Inconclusive, a person decides. */
export interface RunVerdict {
  phase: AnalysisPhase;
  message?: string;
}

export const hasFailed = ({ phase }: RunVerdict): boolean => phase === 'Failed' || phase === 'Error';

/**
 * The run's own phase, except that a success which proves nothing is Inconclusive. That is worked out from the
 * counts, since another controller or an earlier version may have stored the phase. It needs no template.
 */
export function verdictOn(run: AnalysisRun): RunVerdict {
  const { phase, message } = run.status ?? {};
  if (phase !== 'Successful') return { phase: phase || 'Pending', ...(message && { message }) };
  const doubt = run.spec.terminate ? 'The run was terminated before its verdict' : missingProof(run);
  return doubt ? { phase: 'Inconclusive', message: doubt } : { phase, ...(message && { message }) };
}

/** A verdict in a sentence. */
export const describeVerdict = (name: string, { phase, message }: RunVerdict): string =>
  `AnalysisRun ${name} ended ${phase}${message ? `: ${message}` : ''}`;

/** Names a metric that decides and has had no good measurement. No release gets through while there is one. */
export function missingProof(run: AnalysisRun): string | undefined {
  const metrics = decidingMetrics(run);
  if (!metrics) return 'The run has measured nothing';
  const unproven = metrics.find(({ result }) => !result?.successful);
  return unproven && `Metric "${unproven.name}" has had no successful measurement`;
}

/**
 * For a run that watches a release and need never end: whether its lack of complaint means anything now. It does
 * not while a measurement is overdue, as after an outage, or while the last one was an Error.
 */
export function isUpToDate(run: AnalysisRun, now: Date): boolean {
  const { phase, startedAt } = run.status ?? {};
  if (isFinished(phase)) return true;
  const metrics = decidingMetrics(run);
  if (!startedAt || !metrics) return false;
  return metrics.every(({ limits, result }) => {
    if (isFinished(result?.phase)) return true;
    const due = limits && !result?.consecutiveError ? dueAt(limits, result, startedAt) : undefined;
    return due !== undefined && now.getTime() <= due + FRESHNESS_GRACE_MS;
  });
}

/** All but the dry-run ones. A spec that only another controller can read is known by its results, if it has any. */
function decidingMetrics({ spec, status }: AnalysisRun) {
  const results = status?.metricResults ?? [];
  const checks = checksOf(spec);
  if (!checks.ok && results.length < Math.max(spec.metrics.length, 1)) return undefined;
  return (checks.ok ? checks.value : results.map((result) => ({ ...result, limits: undefined })))
    .filter(({ dryRun }) => !dryRun)
    .map(({ name, limits }) => ({ name, limits, result: results.find((result) => result.name === name) }));
}

/** Which metric stopped a run, and at which value. Absent if none did. */
export function culpritIn({ status }: AnalysisRun): string | undefined {
  const result = status?.metricResults?.find((each) => !each.dryRun && hasFailed(each));
  const { value, message = result?.message } =
    result?.measurements?.findLast(({ phase }) => phase === result.phase) ?? {};
  if (!result) return undefined;
  const how = value
    ? `measured ${value.slice(0, 100)}`
    : `ended ${result.phase}${message ? `: ${message}` : ''}`;
  return `metric ${result.name} ${how}`;
}
