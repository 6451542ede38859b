import { environmentHash } from '../../../shared/api/shipper/environment.ts';
import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import {
  applicationAnnotations as notes,
  releaseAnnotations,
  shipperLabels,
  UNRECORDED_FINALIZER,
} from '../../../shared/api/shipper/names.ts';
import type { KubeObject } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { patch, withFinalizer } from '../../../shared/plan/writes.ts';
import { type TargetedRelease, wholeNumber } from '../lineage.ts';

// An Application's mark names its newest Release. It tells one that was deleted from one that has yet to be made.

interface Mark {
  name: string;
  generation: number;
  hash?: string;
}

export const markOf = ({ name, generation, release }: TargetedRelease): Mark => ({
  name,
  generation,
  hash: environmentHash(release.spec.environment),
});

export const markedGeneration = ({ metadata }: KubeObject): number =>
  wholeNumber(metadata.annotations?.[notes.highestGeneration]) ?? -1;

export const markNotes = (mark: Mark | undefined) => ({
  [notes.highestGeneration]: mark ? String(mark.generation) : null,
  [notes.newestHash]: mark?.hash ?? null,
});

export function setMark(application: KubeObject, mark: Mark): Write[] {
  const changes = { metadata: { annotations: markNotes(mark) } };
  return patch(shipperKinds.application, application, changes, {
    reason: `record ${mark.name} as the newest Release`,
  });
}

export const isUnrecorded = ({ metadata }: KubeObject): boolean =>
  metadata.finalizers?.includes(UNRECORDED_FINALIZER) ?? false;

export const letGo = (release: KubeObject): Write[] =>
  withFinalizer(shipperKinds.release, release, UNRECORDED_FINALIZER, false);

/** A new Release has a finalizer until the mark names it, so that deleting it before then is an abort too. */
export function recordNewRelease(application: KubeObject, releases: KubeObject[]): Write[] {
  const release = releases.find(isUnrecorded);
  if (!release) return [];
  const { name, labels, annotations, ownerReferences } = release.metadata;
  const generation = wholeNumber(annotations?.[releaseAnnotations.generation]) ?? -1;
  const isOwn = ownerReferences?.some(({ uid }) => uid === application.metadata.uid);
  const marking =
    isOwn && generation > markedGeneration(application)
      ? setMark(application, { name, generation, hash: labels?.[shipperLabels.hash] })
      : [];
  return [...marking, ...letGo(release)];
}
