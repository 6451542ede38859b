import { fnv1a } from '../../api/fnv.ts';
import { lookup, type ObjectSet } from '../../kube/object-set.ts';
import {
  controllerReference,
  isControlledBy,
  type Kind,
  type KubeObject,
  type Ref,
} from '../../kube/object.ts';
import type { Write } from '../../plan/controller.ts';
import { create, difference, eventAbout, patch, remove } from '../../plan/writes.ts';
import type { Routing } from '../router.ts';

const MAX_NAME_LENGTH = 253;
const SUFFIX = '-canary';

/** Cut to fit. A name must not have a dot next to a dash. */
const suffixed = (base: string, suffix: string) =>
  base.slice(0, MAX_NAME_LENGTH - suffix.length).replace(/\.$/, '') + suffix;

/** Argo's name for the copy of `base`, unless cutting would give the same to one of the others in `all`. */
export function canaryName(base: string, all: string[] = []): string {
  const isShared = all.some((other) => other !== base && suffixed(other, SUFFIX) === suffixed(base, SUFFIX));
  return suffixed(base, isShared ? `-${fnv1a(base)}${SUFFIX}` : SUFFIX);
}

/** An object that a router derives from one of the user's and keeps beside it. */
export interface Companion {
  kind: Kind;
  name: string;
  /** Absent when it should not exist. Labels and annotations that are not named are left alone; the spec is exact. */
  wanted?: { labels?: Record<string, string>; annotations?: Record<string, string | null>; spec: object };
  /** For messages: "canary weight 20". */
  purpose: string;
  /** The reasons of its Events. A deletion counts as an update. */
  reasons: { create: string; update: string };
}

/** Creates, repairs or deletes it. One that is somebody else's is left alone. */
export function keepCompanion<T extends KubeObject>(
  routing: Routing,
  live: T | undefined,
  companion: Companion,
  isOurs = (object: T) => isControlledBy(object, routing.owner.object),
): Write[] {
  if (live && !isOurs(live)) return [];
  const { owner, namespace } = routing;
  const { kind, name, wanted, purpose, reasons } = companion;
  const subject = `${kind.kind} ${name} (${purpose})`;
  const why = (reason: string, done: string) => ({
    reason: `bring ${subject} in step`,
    events: [eventAbout(owner.kind, owner.object, { reason, message: `${done} ${subject}` })],
  });

  if (!wanted) return live ? remove(kind, live, why(reasons.update, 'Deleted')) : [];
  if (live) {
    const spec = difference(live.spec ?? {}, wanted.spec);
    const changes = { metadata: { labels: wanted.labels, annotations: wanted.annotations }, spec };
    return patch(kind, live, changes, why(reasons.update, 'Updated'));
  }
  const set = Object.entries(wanted.annotations ?? {}).flatMap(([key, value]) =>
    value === null ? [] : [[key, value] as const],
  );
  const ownerReferences = [controllerReference(owner.kind, owner.object)];
  const metadata = {
    name,
    namespace,
    labels: wanted.labels,
    annotations: Object.fromEntries(set),
    ownerReferences,
  };
  return create(kind, { metadata, spec: wanted.spec }, why(reasons.create, 'Created'));
}

/** Deletes each of these that exists and belongs to the Rollout. */
export const removeCompanions = <T extends KubeObject>(
  { owner }: Routing,
  objects: ObjectSet,
  refs: Ref[],
  isOurs = (live: T) => isControlledBy(live, owner.object),
): Write[] =>
  refs.flatMap((ref) => {
    const live = lookup<T>(objects, ref);
    if (!live || !isOurs(live)) return [];
    const subject = `${ref.kind.kind} ${ref.name}, which the Rollout no longer uses`;
    const event = { reason: `Deleted${ref.kind.kind}`, message: `Deleted ${subject}` };
    const events = [eventAbout(owner.kind, owner.object, event)];
    return remove(ref.kind, live, { reason: `delete ${subject}`, events });
  });
