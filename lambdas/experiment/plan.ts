import { isFinished } from '../../shared/analysis/run.ts';
import type { ExperimentStatus } from '../../shared/api/argo/experiment.ts';
import { standBack } from '../../shared/delivery/rival.ts';
import { timestamp } from '../../shared/kube/object.ts';
import type { Plan, Results } from '../../shared/plan/controller.ts';
import { earliest } from '../../shared/plan/time.ts';
import { failedRun, runAnalysis, runOf, stateOf } from './analyses.ts';
import { type Alerts, report } from './report.ts';
import { retire } from './retire.ts';
import type { Snapshot } from './snapshot.ts';
import { runTemplate } from './templates.ts';
import { type Part, refusalOf, type Trial, warning } from './trial.ts';
import { judge } from './verdict.ts';
import { factsOf, goesWithoutService, isOutdated, workloadOf } from './workload.ts';

export function plan(snapshot: Snapshot, now: Date, results: Results): Plan {
  if (snapshot.state === 'gone') return { writes: [] };
  if (snapshot.state === 'contested') return standBack(snapshot.rival);

  const trial = { ...snapshot, now, results, status: snapshot.experiment.status ?? {} };
  if (trial.unreadable) return { ...windDown(trial), trouble: trial.unreadable };
  if (isFinished(trial.status.phase)) return end(trial, trial.status, {});
  return trial.problem ? refuse(trial, trial.problem) : proceed(trial);
}

/** For an Experiment that is ending, and whose status cannot be brought up to date. What is in reach still stops. */
function windDown(trial: Trial): Plan {
  const parts = retire(trial, {});
  return {
    writes: parts.flatMap(({ writes }) => writes).filter((move) => !refusalOf(trial, [move])),
    wakeAt: earliest(...parts.map(({ wakeAt }) => wakeAt)),
  };
}

/** An invalid Experiment waits to be mended, unless a run fails, it is told to stop or a Rollout would wait for ever. */
function refuse(trial: Trial, problem: string): Plan {
  const { experiment, rollout } = trial;
  const message = `The Experiment "${experiment.metadata.name}" is invalid: ${problem}`;
  const status = { ...trial.status, message };
  const alerts = { InvalidSpec: message };
  const failed = failedRun(trial);
  if (failed) return end(trial, { ...status, ...failed }, alerts);
  if (rollout || experiment.spec.terminate) return end(trial, { ...status, phase: 'Error' }, alerts);
  return { writes: report(trial, status, alerts), terminal: problem, waitingFor: 'the spec to be mended' };
}

function proceed(trial: Trial): Plan {
  const { spec } = trial.experiment;
  const portless = spec.templates.filter((template) => goesWithoutService(trial, template));
  const templates = spec.templates.map((template) =>
    runTemplate(trial, portless.includes(template) ? { ...template, service: undefined } : template),
  );
  const analyses = (spec.analyses ?? []).map((analysis) => runAnalysis(trial, analysis));
  const templateStatuses = templates.map(({ status }) => status);
  const analysisRuns = analyses.map(({ status }) => status);
  const { phase, message, ...wait } = judge(trial, templateStatuses, analysisRuns);

  const availableAt = trial.status.availableAt ?? (phase === 'Running' ? timestamp(trial.now) : undefined);
  const status = { ...trial.status, phase, message, availableAt, templateStatuses, analysisRuns };
  const outdated = spec.templates.find((template) => isOutdated(template, workloadOf(trial, template.name)));
  const alerts = {
    InvalidSpec: undefined,
    FieldIgnored: trial.warnings?.join('; ') || undefined,
    ServiceIgnored:
      portless[0] && `Template '${portless[0].name}' gets no Service, since its containers declare no ports`,
    TemplateChangeIgnored:
      outdated &&
      `The pods and Service of template '${outdated.name}' stay as they were made. Create a new Experiment to change them`,
  };
  if (isFinished(phase)) return end(trial, status, alerts);

  // Arguments name ReplicaSets, so a run is not made while one of those is missing.
  const isWhole = spec.templates.every(({ name }) => workloadOf(trial, name).replicaSet);
  return carryOut(trial, status, alerts, [
    ...templates,
    ...(isWhole ? analyses : []),
    { writes: [], ...wait },
  ]);
}

/** The verdict stands. The rest of the status follows the pods and runs as they stop. */
function end(trial: Trial, status: ExperimentStatus, alerts: Alerts): Plan {
  const templateStatuses = status.templateStatuses?.map((entry) => ({
    ...entry,
    ...factsOf(workloadOf(trial, entry.name)),
    ...(!isFinished(entry.status) && { status: 'Successful', message: undefined }),
  }));
  const analysisRuns = status.analysisRuns?.map((entry) => {
    const run = runOf(trial, entry);
    return run && !isFinished(entry.phase) ? { ...entry, ...stateOf(run) } : entry;
  });
  return carryOut(trial, { ...status, templateStatuses, analysisRuns }, alerts, []);
}

/** The status goes first. Its guard then stops every move that rests on a spec or a status that has changed. */
function carryOut(trial: Trial, status: ExperimentStatus, alerts: Alerts, wanted: Part[]): Plan {
  const parts = [...wanted, ...retire(trial, status)];
  const moves = parts.flatMap(({ writes }) => writes);
  const saving = report(trial, status, alerts);
  const isEnding = trial.experiment.spec.terminate || isFinished(trial.status.phase);
  if (isEnding && refusalOf(trial, saving)) return windDown(trial);
  const refusal = refusalOf(trial, [...saving, ...moves]);
  return {
    writes: [...saving, ...moves.filter((move) => !refusalOf(trial, [move]))],
    wakeAt: earliest(...parts.map(({ wakeAt }) => wakeAt)),
    waitingFor: refusal ?? parts.find(({ waitingFor }) => waitingFor)?.waitingFor,
    notices: refusal ? [{ ...warning(trial, 'ReconciliationError', refusal), id: refusal }] : [],
  };
}
