import { isFinished } from '../../../shared/analysis/run.ts';
import type { AnalysisRun } from '../../../shared/api/argo/analysis.ts';
import type { Experiment } from '../../../shared/api/argo/experiment.ts';
import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { argoAnnotations, argoLabels } from '../../../shared/api/argo/names.ts';
import { endRuns } from '../../../shared/delivery/analysis-gate.ts';
import type { Kind } from '../../../shared/kube/object.ts';
import type { Plan, Write } from '../../../shared/plan/controller.ts';
import { edit, remove } from '../../../shared/plan/writes.ts';
import type { Course } from '../strategies/course.ts';
import { type Update, warning } from '../update.ts';
import { createExperiment, currentExperiment } from './experiment.ts';
import { createRun } from './runs.ts';
import { openSlots, recorded, slotTypes } from './slots.ts';

type Trial = AnalysisRun | Experiment;

const DEFAULT_HISTORY = 5;

/** Brings runs and Experiments into line with the status: creates those it names and terminates the rest. */
export function keepTrials(update: Update, course: Course): Required<Pick<Plan, 'writes' | 'notices'>> {
  const { runs, experiments } = update.trials;
  const slots = openSlots(update, course);
  const terminate = (experiment: Experiment) => {
    if (experiment === currentExperiment(update) || isFinished(experiment.status?.phase)) return [];
    const reason = `terminate ${experiment.metadata.name}`;
    return edit(argoKinds.experiment, experiment, { spec: { terminate: true } }, { reason });
  };

  const creations = [...slots.map((slot) => createRun(update, slot)), createExperiment(update)];
  return {
    writes: [
      ...endRuns(
        runs,
        slots.map(({ record }) => record?.name),
      ),
      // An Experiment's pods must outlive their traffic.
      ...(course.seen?.canary?.weights?.additional ? [] : experiments.flatMap(terminate)),
      ...creations.flatMap((creation) => (creation.ok ? creation.value : [])),
    ],
    notices: creations
      .flatMap((creation) => (creation.ok ? [] : `Cannot start an analysis: ${creation.problem}`))
      .map((message) => ({ ...warning(update.rollout, 'ReconciliationError', message), id: message })),
  };
}

/** Deletes finished runs and Experiments that are past the history limits, or whose revision is gone. */
export function pruneTrials({ rollout, status, trials, versions }: Update): Write[] {
  if (status.canary?.weights?.additional) return [];
  const { successfulRunHistoryLimit = DEFAULT_HISTORY, unsuccessfulRunHistoryLimit = DEFAULT_HISTORY } =
    rollout.spec.analysis ?? {};
  const named = new Set([
    ...slotTypes.map((type) => recorded(status, type)?.name),
    status.canary?.currentExperiment,
  ]);
  const hasVersion = ({ metadata }: Trial) =>
    versions.some(
      ({ hash, revision }) =>
        hash === metadata.labels?.[argoLabels.podHash] ||
        String(revision) === metadata.annotations?.[argoAnnotations.revision],
    );

  const prune = (kind: Kind, all: Trial[]) => {
    const old = all
      .filter((trial) => isFinished(trial.status?.phase) && !named.has(trial.metadata.name))
      .sort((a, b) => Date.parse(b.metadata.creationTimestamp) - Date.parse(a.metadata.creationTimestamp));
    const kept = (isSuccess: boolean, limit: number) =>
      old
        .filter((trial) => hasVersion(trial) && (trial.status?.phase === 'Successful') === isSuccess)
        .slice(0, limit);
    const keep = new Set([
      ...kept(true, successfulRunHistoryLimit),
      ...kept(false, unsuccessfulRunHistoryLimit),
    ]);
    return old
      .filter((trial) => !keep.has(trial))
      .flatMap((trial) =>
        remove(kind, trial, { reason: `${trial.metadata.name} is past the history limit` }),
      );
  };
  return [...prune(argoKinds.analysisRun, trials.runs), ...prune(argoKinds.experiment, trials.experiments)];
}
