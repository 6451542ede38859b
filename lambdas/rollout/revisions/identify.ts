import { argoLabels, CREATE_ERROR } from '../../../shared/api/argo/names.ts';
import type { PodTemplate, ReplicaSet } from '../../../shared/api/core.ts';
import { sameTemplate } from '../../../shared/api/pod-template.ts';
import type { Observed } from '../snapshot.ts';
import { oldestFirst, ownAnnotations, type Version } from '../version.ts';
import { withoutAntiAffinity } from './anti-affinity.ts';
import { appliedMetadata } from './ephemeral-metadata.ts';

export const isKnownToRun = (replicaSet: ReplicaSet, templateHash: string): boolean =>
  replicaSet.metadata.annotations?.[ownAnnotations.templateHash] === templateHash;

/** Finds the ReplicaSet that runs the template, whichever controller named it. */
export function findCurrent(observed: Observed, versions: Version[]): Version | undefined {
  const { rollout, template, dryRun } = observed;
  const rank = ({ hash }: Version) =>
    [rollout.status?.stableRS, rollout.status?.currentPodHash].indexOf(hash);
  const candidates = versions.toSorted((a, b) => rank(b) - rank(a) || oldestFirst(a, b));
  const wanted = dryRun?.verdict === 'valid' ? dryRun.defaulted : template;

  return (
    candidates.find(({ replicaSet }) => isKnownToRun(replicaSet, observed.templateHash)) ??
    candidates.find(({ replicaSet }) => runs(replicaSet, wanted)) ??
    candidates.find((version) => wasChosenByPredecessor(observed, version))
  );
}

/** Compares templates, leaving out what a controller adds: the hash, ephemeral metadata and anti-affinity. */
function runs(replicaSet: ReplicaSet, wanted: PodTemplate): boolean {
  const applied = appliedMetadata(replicaSet);
  const omit = (values: Record<string, string> = {}, keys: string[]) =>
    Object.fromEntries(Object.entries(values).filter(([key]) => !keys.includes(key)));
  const bare = (template: PodTemplate): PodTemplate => ({
    metadata: {
      ...template.metadata,
      labels: omit(template.metadata?.labels, [argoLabels.podHash, ...Object.keys(applied.labels ?? {})]),
      annotations: omit(template.metadata?.annotations, Object.keys(applied.annotations ?? {})),
    },
    spec: withoutAntiAffinity(template.spec),
  });
  return sameTemplate(bare(replicaSet.spec.template), bare(wanted));
}

/**
 * A template that admission changed when its ReplicaSet was created may never compare equal again. If the
 * controller before us had already resolved this very spec, its answer stands.
 */
function wasChosenByPredecessor({ rollout, workload }: Observed, { hash, replicaSet }: Version): boolean {
  const { status = {}, metadata } = rollout;
  const wasStuck = status.conditions?.some(({ reason }) => ['InvalidSpec', CREATE_ERROR].includes(reason));
  return (
    hash === status.currentPodHash &&
    !replicaSet.metadata.annotations?.[ownAnnotations.templateHash] &&
    status.observedGeneration === String(metadata.generation) &&
    (!workload || status.workloadObservedGeneration === String(workload.metadata.generation)) &&
    !wasStuck
  );
}
