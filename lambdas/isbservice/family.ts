import { numaLabels } from '../../shared/api/numaplane/names.ts';
import { controllerOf, type KubeObject } from '../../shared/kube/object.ts';

export type RetireReason =
  | 'progressive-success'
  | 'progressive-replaced'
  | 'progressive-replaced-failed'
  | 'discontinue-progressive'
  | 'delete-recreate'
  | 'purge';

/** A rollout's children. Only `all` has those that are being deleted. */
export interface Family<Child> {
  promoted?: Child;
  trial?: Child;
  /** Labelled promoted or trial, but older than another that is. */
  surplus: Child[];
  recyclable: Child[];
  /** With a label of ours removed or garbled. */
  mislabelled: Child[];
  all: Child[];
}

export const stateOf = ({ metadata }: KubeObject): string | undefined => metadata.labels?.[numaLabels.state];

export const reasonOf = ({ metadata }: KubeObject): string | undefined =>
  metadata.labels?.[numaLabels.stateReason];

export const isExpired = (child: KubeObject): boolean => stateOf(child) === 'recyclable-expired';
export const isRecyclable = (child: KubeObject): boolean =>
  stateOf(child) === 'recyclable' || isExpired(child);

/** An orphan counts, and is adopted. The child of an earlier rollout of the same name does not. */
export function isChildOf(child: KubeObject, { metadata: { name, uid } }: KubeObject): boolean {
  const owner = controllerOf(child);
  return owner ? owner.uid === uid : child.metadata.labels?.[numaLabels.parent] === name;
}

const newestFirst = ({ metadata: a }: KubeObject, { metadata: b }: KubeObject): number =>
  Date.parse(b.creationTimestamp) - Date.parse(a.creationTimestamp) ||
  b.name.localeCompare(a.name, 'en', { numeric: true });

export function familyOf<Child extends KubeObject>(rollout: KubeObject, candidates: Child[]): Family<Child> {
  const all = candidates.filter((child) => isChildOf(child, rollout)).sort(newestFirst);
  const living = all.filter(({ metadata }) => !metadata.deletionTimestamp);
  const labelled = (...states: string[]) => living.filter((child) => states.includes(stateOf(child) ?? ''));
  const [promoted, ...formerlyPromoted] = labelled('promoted');
  const [trial, ...olderTrials] = labelled('trial', 'in-progress');
  const surplus = [...formerlyPromoted, ...olderTrials];
  const recyclable = living.filter(isRecyclable);
  const placed = new Set([promoted, trial, ...surplus, ...recyclable]);
  const mislabelled = living.filter(
    (child) => !placed.has(child) || child.metadata.labels?.[numaLabels.parent] !== rollout.metadata.name,
  );
  return { promoted, trial, surplus, recyclable, mislabelled, all };
}
