import { numaAnnotations, numaLabels } from '../../shared/api/numaplane/names.ts';
import type { NumaflowObject } from '../../shared/api/numaplane/numaflow.ts';
import { PROGRESSIVE } from '../../shared/api/numaplane/status.ts';
import { controllerOf, controllerReference, type NewMeta, timestamp } from '../../shared/kube/object.ts';
import type { KubeEvent, Write } from '../../shared/runtime/controller.ts';
import { create, difference, patch } from '../../shared/runtime/writes.ts';
import type { Draft } from './draft.ts';
import { reasonOf, type RetireReason, stateOf } from './family.ts';
import type { Shape } from './risk.ts';

const NUMBERS = 1000;

const creation = ({ side }: Draft, name: string): string => `create ${side.childKind.kind} ${name}`;

export function wasRefused(draft: Draft, { namespace, name }: NewMeta): boolean {
  const target = { kind: draft.side.childKind, namespace, name };
  return draft.refusalOf({ op: 'create', target, reason: creation(draft, name) }) !== undefined;
}

/** Takes the next free number. One whose child was refused is kept, or every retry would use up another. */
export function takeName(draft: Draft): NewMeta {
  const { name: rollout, namespace } = draft.object.metadata;
  const numbered = (count: number) => ({ namespace, name: `${rollout}-${(count + NUMBERS) % NUMBERS}` });
  const isTaken = (count: number) =>
    draft.neighbours.some(({ metadata }) => metadata.name === numbered(count).name);
  const first = draft.saved.nameCount ?? 0;
  if (wasRefused(draft, numbered(first - 1)) && !isTaken(first - 1)) return numbered(first - 1);
  let count = first;
  while (isTaken(count) && count < first + NUMBERS) count++;
  draft.status.nameCount = (count + 1) % NUMBERS;
  return numbered(count);
}

export function createChild(
  draft: Draft,
  child: Shape,
  state: 'promoted' | 'trial',
  events?: KubeEvent[],
): void {
  const { object, side } = draft;
  const metadata = {
    ...child.metadata,
    labels: {
      ...child.metadata.labels,
      [numaLabels.parent]: object.metadata.name,
      [numaLabels.state]: state,
    },
    ownerReferences: [controllerReference(side.kind, object)],
  };
  const reason = creation(draft, metadata.name);
  draft.write(create(side.childKind, { metadata, spec: child.spec }, { reason, events }));
  draft.wait(`${metadata.name} to be created`);
}

/** Creates the first child, or the successor of one that was recreated or lost. A block stops only the first. */
export function createPromoted(draft: Draft, define: (name: NewMeta) => Shape): void {
  if (draft.status.upgradeInProgress === PROGRESSIVE) {
    draft.status.upgradeInProgress = undefined;
    if (draft.upgrading) draft.upgrading.discontinued = true;
  }
  const predecessor = draft.family.all.find((child) => reasonOf(child) === 'delete-recreate');
  if (predecessor) return draft.wait(`${predecessor.metadata.name} to go`);
  if (draft.saved.nameCount === undefined && draft.isBlocked()) return;
  createChild(draft, define(takeName(draft)), 'promoted');
}

export interface Revision {
  /** Replaces the spec. */
  spec?: object;
  /** These two are merged in, and a null removes an entry. */
  labels?: Record<string, string | null>;
  annotations?: Record<string, string | null>;
}

export function revise(draft: Draft, child: NumaflowObject, revision: Revision, reason: string): Write[] {
  const { spec = child.spec, labels, annotations } = revision;
  const changes = { metadata: { labels, annotations }, spec: difference(child.spec, spec) };
  return patch(draft.side.childKind, child, changes, { reason });
}

export function retire(draft: Draft, child: NumaflowObject, reason: RetireReason | (string & {})): Write[] {
  const { name, annotations } = child.metadata;
  const since = annotations?.[numaAnnotations.recyclableSince] ?? timestamp(draft.scene.now);
  const revision = {
    labels: { [numaLabels.state]: 'recyclable', [numaLabels.stateReason]: reason },
    annotations: { [numaAnnotations.recyclableSince]: since },
  };
  return revise(draft, child, revision, `retire ${name} (${reason})`);
}

/** Adopts orphans, and leaves one promoted child and one trial at most. Returns whether there was nothing to do. */
export function tidy(draft: Draft): boolean {
  const { family, object, side } = draft;
  // A promotion takes two writes. When only the first was made, the old child must still be drained.
  const reasonFor = (child: NumaflowObject): RetireReason =>
    stateOf(child) === 'promoted' && family.promoted && reasonOf(family.promoted) === 'progressive-success'
      ? 'progressive-success'
      : 'purge';
  const adopt = (child: NumaflowObject) => {
    const ownerReferences = [
      ...(child.metadata.ownerReferences ?? []),
      controllerReference(side.kind, object),
    ];
    return patch(
      side.childKind,
      child,
      { metadata: { ownerReferences } },
      { reason: `adopt ${child.metadata.name}` },
    );
  };
  const writes = [
    ...family.surplus.map((child) => retire(draft, child, reasonFor(child))),
    ...family.all.filter((child) => !controllerOf(child) && !child.metadata.deletionTimestamp).map(adopt),
  ];
  for (const write of writes) draft.write(write);
  if (writes.length > 0) draft.wait('its children to be sorted out');
  return writes.length === 0;
}
