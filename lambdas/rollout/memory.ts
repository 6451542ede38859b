import type { ReplicaSet } from '../../shared/api/core.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import type { Write } from '../../shared/plan/controller.ts';
import { edit } from '../../shared/plan/writes.ts';
import {
  settlingAnnotations,
  type Sightings,
  sightingsNote,
  sightingsOn,
} from '../../shared/traffic/settling.ts';
import type { Live, Terms } from './snapshot.ts';
import { ownAnnotations, type Version } from './version.ts';

/**
 * What the status has no field for. It is kept in annotations of the newest ReplicaSet, where neither an apply nor a
 * replacement of the Rollout can wipe it, and goes to each newer one in the write that makes it so.
 */
export interface Memory {
  terms?: Terms;
  sightings: Sightings;
  /** The hash of a template that was aborted before it could start. */
  abortedTemplate?: string;
}

export const memoryAnnotations = [
  ownAnnotations.terms,
  ownAnnotations.abortedTemplate,
  settlingAnnotations.sightings,
];

/** @param versions Newest first. */
export const memoryOf = ({ terms }: Live, [newest]: Version[]): Memory => ({
  terms,
  sightings: newest ? sightingsOn(newest.replicaSet.metadata) : {},
  abortedTemplate: newest?.replicaSet.metadata.annotations?.[ownAnnotations.abortedTemplate],
});

/** The annotations to merge into a ReplicaSet. */
export const memoryNote = ({ terms, sightings, abortedTemplate }: Memory): Record<string, string | null> => ({
  ...(terms && { [ownAnnotations.terms]: JSON.stringify(terms) }),
  [ownAnnotations.abortedTemplate]: abortedTemplate ?? null,
  ...sightingsNote(sightings),
});

export function remember([newest]: Version[], memory: Memory): Write[] {
  if (!newest) return [];
  const { metadata }: ReplicaSet = newest.replicaSet;
  const changes = { metadata: { annotations: memoryNote(memory) } };
  const reason = `note what was seen on ${newest.name}`;
  // Annotations count no generation, so the note is its own guard: a stale one could bring back a fact that has lapsed.
  const value = metadata.annotations?.[settlingAnnotations.sightings];
  const path = `/metadata/annotations/${settlingAnnotations.sightings.replace('/', '~1')}`;
  return edit(kinds.replicaSet, { metadata }, changes, { reason, onlyRecords: true }).map((write) =>
    write.op === 'edit' && value
      ? { ...write, operations: [{ op: 'test', path, value }, ...write.operations] }
      : write,
  );
}
