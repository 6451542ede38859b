import { isFinished } from '../../shared/analysis/run.ts';
import type { AnalysisPhase } from '../../shared/api/argo/analysis.ts';
import type { ExperimentRunStatus, TemplateStatus } from '../../shared/api/argo/experiment.ts';
import { isUpToDate, missingProof } from '../../shared/delivery/analysis-gate.ts';
import { timestamp } from '../../shared/kube/object.ts';
import { secondsAfter } from '../../shared/plan/time.ts';
import { WEIGHTED_TEMPLATES } from '../../shared/traffic/experiment-record.ts';
import { runOf } from './analyses.ts';
import { deadlineSeconds, endOfDuration, type Part, RECHECK_SECONDS, type Trial } from './trial.ts';

export interface ExperimentOutcome extends Omit<Part, 'writes'> {
  phase: AnalysisPhase;
  message?: string;
}

/** Proxies need time to learn of the pods. Until then there would be nothing to measure. */
function awaitsWeight({ experiment, rollout }: Trial, { name, serviceName }: TemplateStatus): boolean {
  const isWeighted = experiment.metadata.annotations?.[WEIGHTED_TEMPLATES]?.includes(JSON.stringify(name));
  const entries = rollout?.status?.canary?.weights?.additional ?? [];
  return (
    Boolean(rollout && isWeighted) &&
    !entries.some((each) => each.serviceName === serviceName && each.weight > 0)
  );
}

/** The phase of an Experiment that has not ended yet. The first rule that applies decides. */
export function judge(
  trial: Trial,
  templates: TemplateStatus[],
  runs: ExperimentRunStatus[],
): ExperimentOutcome {
  const { experiment, status, now } = trial;
  const { analyses = [], terminate } = experiment.spec;

  for (const phase of ['Failed', 'Error', 'Inconclusive'] as const) {
    const cause = templates.find((each) => each.status === phase) ?? runs.find((run) => run.phase === phase);
    if (cause) return { phase, message: cause.message };
  }

  const required = runs.filter((run) => analyses.some((a) => a.name === run.name && a.requiredForCompletion));
  const awaited = required.find(({ phase }) => phase !== 'Successful');
  if (terminate && awaited) {
    const message = `Terminated before required analysis '${awaited.name}' gave its verdict`;
    return { phase: 'Inconclusive', message };
  }
  const doubt = doubtOf(trial, runs);
  if (terminate && doubt) return { phase: 'Inconclusive', message: `Terminated. ${doubt}` };
  if (terminate) return { phase: 'Successful', message: 'Terminated' };

  const starting = templates.find((each) => each.status === 'Progressing');
  const going: ExperimentOutcome = starting
    ? { phase: 'Pending', message: starting.message }
    : { phase: 'Running' };
  const unweighted =
    starting || status.availableAt ? undefined : templates.find((each) => awaitsWeight(trial, each));
  if (unweighted) {
    const waitingFor = `its Rollout to send traffic to template ${unweighted.name}`;
    return { phase: 'Pending', message: `Waiting for ${waitingFor}`, waitingFor };
  }
  const end = status.availableAt ? endOfDuration(experiment.spec, status.availableAt) : undefined;
  const wakeAt = end && end > now ? end : undefined;
  if (awaited) return { ...going, waitingFor: `the verdict of analysis ${awaited.name}` };
  if (required.length === 0) {
    if (wakeAt) return { ...going, wakeAt, waitingFor: `the duration to end at ${timestamp(wakeAt)}` };
    if (!end || starting) return { ...going, waitingFor: 'somebody to terminate it' };
  }

  // Time that passed while nothing was measuring is no evidence.
  const behind = runs.find((entry) => {
    const run = runOf(trial, entry);
    return !isFinished(entry.phase) && !(run && isUpToDate(run, now));
  });
  if (behind) {
    const waitingFor = `analysis ${behind.name} to measure`;
    return { ...going, waitingFor, wakeAt: secondsAfter(now, RECHECK_SECONDS) };
  }
  if (doubt) {
    // Only the required runs have ended. The others may use the rest of the time.
    const limit = end ?? secondsAfter(status.availableAt ?? now, deadlineSeconds(experiment.spec));
    if (limit <= now) return { phase: 'Inconclusive', message: doubt };
    return { ...going, waitingFor: `a successful measurement. ${doubt}`, wakeAt: limit };
  }
  return {
    phase: 'Successful',
    message: required.length > 0 ? 'Required AnalysisRuns completed' : undefined,
  };
}

/** A run need not end unless it is required, but any of them can fail the Experiment, so each needs proof. */
function doubtOf(trial: Trial, runs: ExperimentRunStatus[]): string | undefined {
  for (const entry of runs.filter(({ phase }) => !isFinished(phase))) {
    const run = runOf(trial, entry);
    const doubt = run ? missingProof(run) : 'It has not started';
    if (doubt) return `Analysis '${entry.name}': ${doubt}`;
  }
  return undefined;
}
