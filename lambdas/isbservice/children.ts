import { numaAnnotations, numaLabels } from '../../shared/api/numaplane/names.ts';
import type { NumaflowObject } from '../../shared/api/numaplane/numaflow.ts';
import { PROGRESSIVE } from '../../shared/api/numaplane/status.ts';
import { controllerOf, controllerReference, type NewMeta, timestamp } from '../../shared/kube/object.ts';
import type { KubeEvent, Write } from '../../shared/plan/controller.ts';
import { create, difference, patch } from '../../shared/plan/writes.ts';
import type { Draft, Tried } from './draft.ts';
import { isRecyclable, reasonOf, type RetireReason, stateOf } from './family.ts';
import { writtenFrom } from './likeness.ts';
import { nextNumber } from './numbers.ts';
import type { Shape } from './risk.ts';

const creation = ({ side }: Draft, name: string): string => `create ${side.childKind.kind} ${name}`;

export function wasRefused(draft: Draft, { namespace, name }: NewMeta): boolean {
  const target = { kind: draft.side.childKind, namespace, name };
  return draft.refusalOf({ op: 'create', target, reason: creation(draft, name) }) !== undefined;
}

/** Takes the next free number. One whose child was refused is kept, or every retry would use up another. */
export function takeName<D extends Draft>(draft: D, numbers: number): [D, NewMeta] {
  const { object, saved, neighbours } = draft;
  const { name: rollout, namespace } = object.metadata;
  const last = { namespace, name: `${rollout}-${((saved.nameCount ?? 0) + numbers - 1) % numbers}` };
  if (wasRefused(draft, last) && !neighbours.some(({ metadata }) => metadata.name === last.name))
    return [draft, last];
  const number = nextNumber(object, saved, neighbours, numbers);
  return [
    draft.withStatus({ nameCount: (number + 1) % numbers }),
    { namespace, name: `${rollout}-${number}` },
  ];
}

export function createChild<D extends Draft>(
  draft: D,
  child: Shape,
  state: 'promoted' | 'trial',
  events?: KubeEvent[],
): D {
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
  return draft
    .writing(create(side.childKind, { metadata, spec: child.spec }, { reason, events }))
    .waiting(`${metadata.name} to be created`);
}

/** Creates the first child, or the successor of one that was recreated or lost. A Hold stops only the first. */
export function createPromoted<D extends Draft>(
  start: D,
  numbers: number,
  define: (name: NewMeta) => Shape,
): D {
  const draft =
    start.status.upgradeInProgress === PROGRESSIVE
      ? start.withStatus({ upgradeInProgress: undefined }).withRecord({ discontinued: true })
      : start;
  const predecessor = draft.family.all.find((child) => reasonOf(child) === 'delete-recreate');
  if (predecessor) return draft.waiting(`${predecessor.metadata.name} to go`);
  const hold = draft.saved.nameCount === undefined && draft.holdAt(100);
  if (hold) return draft.heldBy(hold);
  const [named, name] = takeName(draft, numbers);
  return createChild(named, define(name), 'promoted');
}

export interface Revision {
  /** Replaces the spec. */
  spec?: object;
  /** These two are merged in, and a null removes an entry. */
  labels?: Record<string, string | null>;
  annotations?: Record<string, string | null>;
  /** Set if the revision makes the child what its rollout asks for, which is this. */
  wanted?: Shape;
}

export function revise(draft: Draft, child: NumaflowObject, revision: Revision, reason: string): Write[] {
  const { spec = child.spec, labels, annotations, wanted } = revision;
  const change = difference(child.spec, spec);
  const { generation = 0 } = child.metadata;
  // A note that names a generation must not outlive that generation: a restored backup counts from 1 again.
  const isOutdated = change && child.metadata.annotations?.[numaAnnotations.writtenFrom]?.includes('@');
  const note = wanted
    ? writtenFrom(wanted, change ? generation + 1 : generation)
    : isOutdated && { [numaAnnotations.writtenFrom]: null };
  const metadata = { labels, annotations: note ? { ...annotations, ...note } : annotations };
  return patch(draft.side.childKind, child, { metadata, spec: change }, { reason });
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

/** A child that has lost its label is still there, so its rollout must not take it for gone and start afresh. */
function relabel(draft: Draft, child: NumaflowObject): Write[] {
  const { family, object, saved, upgrading } = draft;
  const { name, annotations = {} } = child.metadata;
  const isOnTrial =
    saved.upgradeInProgress === PROGRESSIVE && upgrading?.name === name && family.promoted !== undefined;
  const wasRetired = numaAnnotations.recyclableSince in annotations;
  const lost = wasRetired ? 'recyclable' : isOnTrial ? 'trial' : family.promoted ? 'recyclable' : 'promoted';
  const isPlaced = isRecyclable(child) || [family.promoted, family.trial, ...family.surplus].includes(child);
  const labels = {
    [numaLabels.parent]: object.metadata.name,
    ...(!isPlaced && { [numaLabels.state]: lost }),
  };
  return revise(draft, child, { labels }, `put back the labels of ${name}`);
}

/** Adopts orphans, and leaves one promoted child and one trial at most. */
export function tidy<D extends Draft>(draft: D): Tried<D> {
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
    // One at a time and the oldest first, which is the one that was promoted.
    ...family.mislabelled.slice(-1).map((child) => relabel(draft, child)),
    ...family.surplus.map((child) => retire(draft, child, reasonFor(child))),
    ...family.all.filter((child) => !controllerOf(child) && !child.metadata.deletionTimestamp).map(adopt),
  ];
  return writes.length > 0
    ? [draft.writingEach(writes).waiting('its children to be sorted out'), false]
    : [draft, true];
}
