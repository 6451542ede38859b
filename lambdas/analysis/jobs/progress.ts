import type { Check } from '../../../shared/analysis/checks.ts';
import { dueAt } from '../../../shared/analysis/run.ts';
import type { AnalysisRun, Measurement } from '../../../shared/api/argo/analysis.ts';
import { ending } from '../../../shared/api/job.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { isControlledBy, timestamp } from '../../../shared/kube/object.ts';
import { type Write, writeId } from '../../../shared/plan/controller.ts';
import { create, remove } from '../../../shared/plan/writes.ts';
import type { AnalysisPass } from '../pass.ts';
import { inProgressOf, resultOf } from '../results.ts';
import { nextJob } from './job.ts';
import { currentJobName, type Jobs } from './observe.ts';
import { hasStarted, jobVerdict } from './verdict.ts';

/** Pods are not watched, so one that is stuck is found by looking. A Job's end wakes the run at once. */
const POLL_MS = 10_000;

/** In a measurement's metadata. A Job that passes its deadline loses its pods, and with them the evidence. */
const STARTED = 'towpath.dev/job-started';

export function startJob(run: AnalysisRun, check: Check): Write[] {
  return create(kinds.job, nextJob(run, check), { reason: `measure ${check.name}` });
}

/** The measurement as its Job shows it now. Undefined while there is no Job and nothing is amiss. */
export function jobProgress(pass: AnalysisPass, check: Check): Measurement | undefined {
  const { run, jobs, now } = pass;
  if (jobs.unreadable) return undefined;
  const inProgress = inProgressOf(resultOf(run, check.name));
  const name = currentJobName(run, check);
  const job = jobs.owned.find(({ metadata }) => metadata.name === name);
  const finishedAt = timestamp(now);
  if (!job) {
    const { startedAt = finishedAt, metadata } = inProgress ?? {};
    const message = inProgress
      ? `Job ${name} was deleted before its outcome was read`
      : refusalOf(pass, check, name);
    return message ? { phase: 'Error', message, startedAt, finishedAt, metadata } : undefined;
  }

  const pods = jobs.pods.filter((pod) => isControlledBy(pod, job));
  const started = !!inProgress?.metadata?.[STARTED] || hasStarted(job, pods);
  const startedAt = inProgress?.startedAt ?? job.metadata.creationTimestamp;
  const metadata = { 'job-name': name, 'job-namespace': job.metadata.namespace ?? '' };
  const verdict = jobVerdict({ job, pods, started }, now);
  if (verdict) return { ...verdict, startedAt, finishedAt, metadata };

  const planned = inProgress?.resumeAt;
  const resumeAt =
    planned && new Date(planned) > now ? planned : timestamp(new Date(now.getTime() + POLL_MS));
  return {
    phase: 'Running',
    startedAt,
    resumeAt,
    metadata: { ...metadata, ...(started && { [STARTED]: 'true' }) },
  };
}

function refusalOf(
  { run, jobs, results, now, startedAt }: AnalysisPass,
  check: Check,
  name: string,
): string | undefined {
  if ((dueAt(check.limits, resultOf(run, check.name), startedAt) ?? 0) > now.getTime()) return undefined;
  const target = { kind: kinds.job, namespace: run.metadata.namespace, name };
  const refusal = results.refusals.get(writeId({ op: 'create', target }));
  const reason = jobs.malformed[name] ?? (refusal?.mayPass ? undefined : refusal?.message);
  return reason && `Job ${name} could not be created: ${reason}`;
}

/**
 * Deletes each Job that was given up on, or whose measurement is no longer kept. It goes by the stored status, so
 * a verdict is saved before its Job goes. `checks` is empty once the run has ended.
 */
export function removeSpentJobs(run: AnalysisRun, { owned }: Jobs, checks: Check[]): Write[] {
  const current = new Set(checks.map((check) => currentJobName(run, check)));
  const measurements = run.status?.metricResults?.flatMap((result) => result.measurements ?? []) ?? [];
  const kept = new Set(measurements.map(({ metadata }) => metadata?.['job-name']));
  return owned
    .filter((job) => !current.has(job.metadata.name) && !(kept.has(job.metadata.name) && ending(job)))
    .flatMap((job) => remove(kinds.job, job, { reason: 'no measurement needs it' }));
}
