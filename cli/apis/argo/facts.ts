import { type Version, versionOf } from '../../../lambdas/rollout/version.ts';
import type { AnalysisRun } from '../../../shared/api/argo/analysis.ts';
import type { Experiment } from '../../../shared/api/argo/experiment.ts';
import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { argoAnnotations, argoLabels } from '../../../shared/api/argo/names.ts';
import type { Rollout } from '../../../shared/api/argo/rollout.ts';
import type { ReplicaSet } from '../../../shared/api/core.ts';
import type { Reads } from '../../../shared/kube/api.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import type { KubeObject } from '../../../shared/kube/object.ts';
import { childrenOf } from '../parts.ts';

/** Whether the status is about the spec as it is now, and about this `workloadRef` object if one is given. */
export function isSeen(rollout: Rollout, workload?: KubeObject): boolean {
  const { observedGeneration, workloadObservedGeneration } = rollout.status ?? {};
  if (observedGeneration !== String(rollout.metadata.generation)) return false;
  const generation = workload?.metadata.generation;
  return !generation || isInvalid(rollout) || workloadObservedGeneration === String(generation);
}

export const isInvalid = ({ status }: Rollout): boolean =>
  status?.message?.startsWith('InvalidSpec') ?? false;

export const isUpdating = ({ status }: Rollout): boolean => status?.currentPodHash !== status?.stableRS;

/** The controller adds `abortedAt` when it takes an abort in. */
export const isAbortPending = ({ status }: Rollout): boolean => Boolean(status?.abort && !status.abortedAt);

/** By a RolloutBlock. */
export const isFrozen = ({ status }: Rollout): boolean =>
  status?.phase === 'Paused' && Boolean(status.message?.startsWith('blocked by'));

export const revisionOf = ({ metadata }: Rollout): string =>
  `revision ${metadata.annotations?.[argoAnnotations.revision] ?? '?'}`;

/** As in `2/5`, counting from 1. Absent when there are no steps. */
export function stepOf({ spec, status }: Rollout): string | undefined {
  const total = spec.strategy?.canary?.steps?.length;
  return total ? `${Math.min((status?.currentStepIndex ?? 0) + 1, total)}/${total}` : undefined;
}

/** Newest revision first. */
export async function readVersions(rollout: Rollout, reads: Reads): Promise<Version[]> {
  const replicaSets = await childrenOf<ReplicaSet>(rollout, reads, kinds.replicaSet, argoLabels.podHash);
  return replicaSets.map((replicaSet) => versionOf(replicaSet)).sort((a, b) => b.revision - a.revision);
}

export async function readTrials(rollout: Rollout, reads: Reads) {
  const [runs, experiments] = await Promise.all([
    childrenOf<AnalysisRun>(rollout, reads, argoKinds.analysisRun, argoLabels.podHash),
    childrenOf<Experiment>(rollout, reads, argoKinds.experiment, argoLabels.podHash),
  ]);
  return { runs, experiments };
}
