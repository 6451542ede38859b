import { expiryOf, isFinished, isNear } from '../../shared/analysis/run.ts';
import type { AnalysisRun, Measurement } from '../../shared/api/argo/analysis.ts';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { standBack } from '../../shared/delivery/rival.ts';
import { type KubeObject, timestamp } from '../../shared/kube/object.ts';
import { type Plan, type Results, type Write, writeId } from '../../shared/plan/controller.ts';
import { difference, eventAbout, patch, remove } from '../../shared/plan/writes.ts';
import type { Jobs } from './jobs/observe.ts';
import { removeSpentJobs } from './jobs/progress.ts';
import { catchUp, nextFor, stop } from './metric.ts';
import type { Snapshot } from './observe.ts';
import type { AnalysisPass } from './pass.ts';
import type { MeasurementCall } from './perform.ts';
import { badPhase, eventsOf, runEvent, statusOf } from './status.ts';
import { clip } from './storage.ts';

// An AnalysisRun has no status subresource, so status is patched with the object.
const kind = argoKinds.analysisRun;

export function plan(snapshot: Snapshot, now: Date, results: Results<Measurement>): Plan<MeasurementCall> {
  switch (snapshot.state) {
    case 'not-ours':
      return { writes: [] };
    case 'contested':
      return standBack(snapshot.rival);
    case 'invalid':
      return reject(snapshot.object, snapshot.problem, now);
    case 'finished':
      return { ...expire(snapshot.run, snapshot.jobs, now, results), trouble: snapshot.jobs.unreadable };
    case 'active':
      return advance({
        ...snapshot,
        now,
        results,
        startedAt: snapshot.run.status?.startedAt ?? timestamp(now),
      });
  }
}

/** A refused write would hold back every write and call after it. */
const unrefused = (writes: Write[], { refusals }: Results<Measurement>) =>
  writes.filter((write) => !refusals.has(writeId(write)));

function reject(object: KubeObject, problem: string, now: Date): Plan {
  const message = clip(`Analysis spec invalid: ${problem}`);
  const status = { phase: 'Error', message, completedAt: timestamp(now) } as const;
  const why = { reason: 'end an invalid run', events: [runEvent(object, status)] };
  return { writes: patch(kind, object, { status }, why), terminal: message };
}

function expire(run: AnalysisRun, jobs: Jobs, now: Date, results: Results<Measurement>): Plan {
  const writes = unrefused(removeSpentJobs(run, jobs, []), results);
  const wakeAt = expiryOf(run);
  if (!wakeAt || !isNear(wakeAt, now)) return { writes };
  if (wakeAt > now) return { writes, wakeAt, waitingFor: 'its time to live to run out' };
  return { writes: remove(kind, run, { reason: 'its time to live has run out' }) };
}

function advance(pass: AnalysisPass): Plan<MeasurementCall> {
  const { run, checks, jobs, results } = pass;
  const measured = checks.map((check) => catchUp(pass, check));
  const isEnding = run.spec.terminate || badPhase(measured);
  const metrics = isEnding ? measured.map((metric) => stop(pass, metric)) : measured;

  const status = statusOf(pass, metrics);
  const why = { reason: `record the run as ${status.phase}`, events: eventsOf(pass, status) };
  const save = patch(kind, run, { status: difference(run.status ?? {}, status) }, why);
  if (isFinished(status.phase)) return { writes: save };

  const open = metrics.filter(({ result }) => !isFinished(result?.phase));
  const next = open.map((metric) => nextFor(pass, metric));
  const jobWrites = [...next.flatMap(({ writes }) => writes ?? []), ...removeSpentJobs(run, jobs, checks)];
  const dueAt = Math.min(...next.map(({ at }) => at));
  const faults = [jobs.unreadable ?? [], [...results.refusals.values()].map(({ message }) => message)].flat();
  const notice = (reason: string) => (message: string) => ({
    ...eventAbout(kind, run, { type: 'Warning', reason, message }),
    id: message,
  });
  return {
    writes: [...save, ...unrefused(jobWrites, results)],
    calls: next.flatMap(({ calls }) => calls ?? []),
    wakeAt: Number.isFinite(dueAt) ? new Date(dueAt) : undefined,
    waitingFor: `measurements of ${open.map(({ check }) => check.name).join(', ')}`,
    trouble: jobs.unreadable,
    notices: [...faults.map(notice('ReconciliationError')), ...jobs.warnings.map(notice('FieldIgnored'))],
  };
}
