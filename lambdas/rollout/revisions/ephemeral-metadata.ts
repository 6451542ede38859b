import { z } from 'zod';
import { argoAnnotations } from '../../../shared/api/argo/names.ts';
import type { Rollout } from '../../../shared/api/argo/rollout.ts';
import type { ReplicaSet } from '../../../shared/api/core.ts';
import { stringMap } from '../../../shared/api/fields.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { edit, patch } from '../../../shared/plan/writes.ts';
import { podsOf } from '../pods.ts';
import type { Update } from '../update.ts';
import type { Version } from '../version.ts';

const metadataSchema = z.object({ labels: stringMap, annotations: stringMap }).partial();
type Metadata = z.infer<typeof metadataSchema>;
const FIELDS = metadataSchema.keyof().options;

/** What the spec puts on the pods of the version being tried, and of the promoted one. */
export function roleMetadata({ spec }: Rollout): { candidate?: Metadata; promoted?: Metadata } {
  const { canary, blueGreen } = spec.strategy ?? {};
  return {
    candidate: canary?.canaryMetadata ?? blueGreen?.previewMetadata,
    promoted: canary?.stableMetadata ?? blueGreen?.activeMetadata,
  };
}

/** The record, on a ReplicaSet, of what was added to its template. One that cannot be read lists nothing. */
export function appliedMetadata({ metadata }: ReplicaSet): Metadata {
  try {
    return metadataSchema.parse(
      JSON.parse(metadata.annotations?.[argoAnnotations.ephemeralMetadata] ?? '{}'),
    );
  } catch {
    return {};
  }
}

export function usesEphemeralMetadata(rollout: Rollout, replicaSets: ReplicaSet[]): boolean {
  const { candidate, promoted } = roleMetadata(rollout);
  const hasRecord = ({ metadata }: ReplicaSet) => metadata.annotations?.[argoAnnotations.ephemeralMetadata];
  return Boolean(candidate ?? promoted) || replicaSets.some(hasRecord);
}

/**
 * Gives a version the labels and annotations of its role. Pods go first, since the record on the ReplicaSet is
 * what remembers which keys to take off them.
 */
export function syncEphemeralMetadata(update: Update, version: Version): Write[] {
  if (!usesEphemeralMetadata(update.rollout, [version.replicaSet])) return [];
  const { candidate, promoted } = roleMetadata(update.rollout);
  const isCurrent = version === update.current;
  const wanted = version === update.stable ? promoted : isCurrent ? candidate : undefined;
  const applied = appliedMetadata(version.replicaSet);
  const { template } = version.replicaSet.spec;

  const valuesFor = (field: keyof Metadata) => {
    const keys = [applied, candidate, promoted].flatMap((metadata) => Object.keys(metadata?.[field] ?? {}));
    const authored = (key: string) => {
      if (isCurrent) return update.template.metadata?.[field]?.[key];
      return key in (applied[field] ?? {}) ? undefined : template.metadata?.[field]?.[key];
    };
    return Object.fromEntries(keys.map((key) => [key, wanted?.[field]?.[key] ?? authored(key) ?? null]));
  };
  const values = { labels: valuesFor('labels'), annotations: valuesFor('annotations') };

  // The server drops an empty map, so removing keys from one that is not there must not count as a change.
  const changesTo = (metadata: Metadata = {}) => {
    const differs = (field: keyof Metadata) =>
      Object.entries(values[field]).some(([key, value]) => (metadata[field]?.[key] ?? null) !== value);
    return {
      ...(differs('labels') && { labels: values.labels }),
      ...(differs('annotations') && { annotations: values.annotations }),
    };
  };

  const reason = `update the ephemeral metadata of ${version.name}`;
  const templateChanges = changesTo(template.metadata);
  // The ReplicaSet controller may be making a pod from the old template, which only the record would lead back to.
  const mayForget = version.settled && Object.keys(templateChanges).length === 0;
  const dropped = (field: keyof Metadata) =>
    Object.entries(mayForget ? {} : (applied[field] ?? {})).filter(([key]) =>
      [candidate, promoted].every((role) => role?.[field]?.[key] === undefined),
    );
  const recorded = FIELDS.filter((field) => dropped(field).length > 0).reduce(
    (all, field) => ({ ...all, [field]: { ...Object.fromEntries(dropped(field)), ...wanted?.[field] } }),
    wanted,
  );
  const record = { [argoAnnotations.ephemeralMetadata]: recorded ? JSON.stringify(recorded) : null };
  return [
    ...podsOf(update.pods, version.replicaSet).flatMap((pod) =>
      patch(kinds.pod, pod, { metadata: changesTo(pod.metadata) }, { reason }),
    ),
    ...edit(
      kinds.replicaSet,
      version.replicaSet,
      { metadata: { annotations: record }, spec: { template: { metadata: templateChanges } } },
      { reason },
    ),
  ];
}
