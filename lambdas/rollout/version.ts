import { argoAnnotations, argoLabels } from '../../shared/api/argo/names.ts';
import type { ReplicaSet } from '../../shared/api/core.ts';

/** Annotations of our own on ReplicaSets. Stored in clusters: never rename one. */
export const ownAnnotations = {
  /** Our hash of the Rollout template that this ReplicaSet runs, whoever chose its name. */
  templateHash: 'towpath.dev/template-hash',
  /** The fields of that template that the API server does not know, one path on each line. */
  unknownFields: 'towpath.dev/unknown-fields',
  /** Present while one of `spec.replicas` is a spare pod that covers a restart. */
  restartSpare: 'towpath.dev/restart-spare',
  /** The `Terms` in force, as JSON. Only the newest revision's counts. */
  terms: 'towpath.dev/strategy',
  /** The hash of a template that was aborted before it could start. Only the newest revision's counts. */
  abortedTemplate: 'towpath.dev/aborted-template',
} as const;

/** One revision's ReplicaSet, in the terms that planning needs. Its status lags our writes; these allow for that. */
export interface Version {
  replicaSet: ReplicaSet;
  name: string;
  hash: string;
  revision: number;
  /** The revisions it had before, oldest first. */
  earlierRevisions: number[];
  /** The pods it is asked to run, not counting a restart's spare. */
  size: number;
  spare: 0 | 1;
  /** The pods it has or is about to have, whichever is more. */
  occupied: number;
  /** The most that can be available. Fit for concluding that pods are missing. */
  available: number;
  /** The pods known to be available: none while the status is behind. Only these justify traffic or a shrink. */
  proven: number;
  /** Whether the status has caught up with the spec. */
  settled: boolean;
  /** The Rollout's replica count when this last reached its target size. */
  sizedFor?: number;
  scaleDownAt?: Date;
}

const wholeNumber = (text = ''): number | undefined => (/^\d+$/.test(text) ? Number(text) : undefined);

export const hashOf = (replicaSet: ReplicaSet): string =>
  replicaSet.metadata.labels?.[argoLabels.podHash] ?? '';

/** @param availablePods Counted from the pods, when evictions may have made the status too hopeful. */
export function versionOf(replicaSet: ReplicaSet, availablePods = Infinity): Version {
  const { metadata, spec, status = {} } = replicaSet;
  const annotations = metadata.annotations ?? {};
  const wanted = spec.replicas ?? 1;
  const running = status.replicas ?? 0;
  const spare = wanted > 1 && ownAnnotations.restartSpare in annotations ? 1 : 0;
  const size = wanted - spare;

  const neverHadPods = metadata.generation === 1 && wanted === 0;
  const observed = neverHadPods || (status.observedGeneration ?? 0) >= (metadata.generation ?? 0);
  const available = Math.min(size, status.availableReplicas ?? 0, availablePods);
  const scaleDownAt = new Date(annotations[argoAnnotations.scaleDownDeadline] ?? NaN);

  return {
    replicaSet,
    name: metadata.name,
    hash: hashOf(replicaSet),
    revision: wholeNumber(annotations[argoAnnotations.revision]) ?? 0,
    earlierRevisions: (annotations[argoAnnotations.revisionHistory] ?? '')
      .split(',')
      .flatMap((text) => wholeNumber(text) ?? []),
    size,
    spare,
    occupied: Math.max(wanted, running),
    available,
    proven: observed ? available : 0,
    settled: observed && running <= wanted,
    sizedFor: wholeNumber(annotations[argoAnnotations.desiredReplicas]),
    scaleDownAt: Number.isNaN(scaleDownAt.getTime()) ? undefined : scaleDownAt,
  };
}

export const newestFirst = (a: Version, b: Version): number => b.revision - a.revision;

/** Creation times have whole seconds, so the first revision number breaks ties. */
export const oldestFirst = (a: Version, b: Version): number =>
  Date.parse(a.replicaSet.metadata.creationTimestamp) - Date.parse(b.replicaSet.metadata.creationTimestamp) ||
  (a.earlierRevisions[0] ?? a.revision) - (b.earlierRevisions[0] ?? b.revision);

export const total = (versions: Version[], count: (version: Version) => number): number =>
  versions.reduce((sum, version) => sum + count(version), 0);
