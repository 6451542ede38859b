import { isFinished } from '../../shared/analysis/run.ts';
import type { ExperimentStatus } from '../../shared/api/argo/experiment.ts';
import { argoAnnotations } from '../../shared/api/argo/names.ts';
import type { ReplicaSet } from '../../shared/api/core.ts';
import { endRuns } from '../../shared/delivery/analysis-gate.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { timestamp } from '../../shared/kube/object.ts';
import { secondsAfter } from '../../shared/plan/time.ts';
import { edit, remove } from '../../shared/plan/writes.ts';
import { normal, type Part, type Trial } from './trial.ts';
import {
  type ExperimentWorkload,
  hasTraffic,
  resize,
  sizeOf,
  templateNameOf,
  workloadOf,
} from './workload.ts';

const DEFAULT_DELAY_SECONDS = 30;

/**
 * Winds down whatever `status` has no more use for. It goes by what exists and not by the spec, so it also
 * covers an entry that was removed, the runs from before a retry, and a spec that cannot be read.
 */
export function retire(trial: Trial, status: ExperimentStatus): Part[] {
  const { templateStatuses = [], analysisRuns = [] } = isFinished(status.phase) ? {} : status;
  const templates = new Set([...trial.replicaSets.own, ...trial.services.own].map(templateNameOf));
  for (const { name, status: state } of templateStatuses) if (!isFinished(state)) templates.delete(name);

  const terminations = endRuns(
    trial.runs.own,
    analysisRuns.map(({ analysisRun }) => analysisRun),
    (name) => normal(trial, 'AnalysisRunTerminating', `Terminating ${name}`),
  );
  return [
    ...[...templates].map((name) => retireWorkload(trial, name, workloadOf(trial, name))),
    { writes: terminations },
  ];
}

/** First the traffic goes, then the delay runs, then the pods go, and last the Service. */
function retireWorkload(trial: Trial, name: string, workload: ExperimentWorkload): Part {
  const { replicaSet, service } = workload;
  if (hasTraffic(trial, workload)) {
    return {
      writes: replicaSet ? resize(trial, replicaSet, sizeOf(replicaSet)) : [],
      waitingFor: `Rollout ${trial.rollout?.metadata.name} to stop sending traffic to template ${name}`,
    };
  }
  if (replicaSet && sizeOf(replicaSet) > 0) return emptyAfterDelay(trial, replicaSet);
  if (!service) return { writes: [] };
  if (replicaSet?.status?.availableReplicas) {
    return { writes: [], waitingFor: `the pods of template ${name} to stop` };
  }
  return { writes: remove(kinds.service, service, { reason: `delete Service ${service.metadata.name}` }) };
}

function emptyAfterDelay(trial: Trial, replicaSet: ReplicaSet): Part {
  const { name, annotations } = replicaSet.metadata;
  const delay = trial.experiment.spec.scaleDownDelaySeconds ?? DEFAULT_DELAY_SECONDS;
  const deadline = new Date(annotations?.[argoAnnotations.scaleDownDeadline] ?? NaN);
  if (delay <= 0 || deadline <= trial.now) return { writes: resize(trial, replicaSet, 0) };
  if (deadline > trial.now)
    return { writes: [], wakeAt: deadline, waitingFor: `the scale-down delay of ${name}` };

  const scheduled = { [argoAnnotations.scaleDownDeadline]: timestamp(secondsAfter(trial.now, delay)) };
  const reason = `schedule the scale-down of ${name}`;
  return { writes: edit(kinds.replicaSet, replicaSet, { metadata: { annotations: scheduled } }, { reason }) };
}
