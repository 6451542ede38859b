import { isDeepStrictEqual } from 'node:util';
import { createPatch, type Operation } from 'rfc6902';
import { apply } from 'tiny-merge-patch';
import { type Kind, type KubeObject, type NewObject, refTo } from '../kube/object.ts';
import type { KubeEvent, Write } from './controller.ts';

// Builders for planners. Each returns a list, which is empty when the write would change nothing.

interface Why {
  reason: string;
  events?: KubeEvent[];
  onlyRecords?: true;
}

/** A copy without `undefined` members, as the wire would carry it. */
const asJson = <T>(value: T): T => JSON.parse(JSON.stringify(value)) as T;

/** `object` with a JSON merge patch applied: `null` removes a member, and a list is replaced whole. */
export const merged = <T extends object>(object: T, changes: object): T =>
  apply(asJson(object), asJson(changes)) as T;

const isMap = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** False if merging would change nothing. Most planned writes end here, before anything is copied. */
const mayAlter = (object: object, changes: object): boolean =>
  Object.entries(changes).some(([name, change]) => {
    const value: unknown = Object.getOwnPropertyDescriptor(object, name)?.value;
    if (isMap(change) && isMap(value)) return mayAlter(value, change);
    return change !== undefined && !isDeepStrictEqual(change, value ?? null);
  });

/** The parts of `object` that `changes` names, as they are and as they would be. The rest would only slow a comparison. */
function beforeAndAfter(object: object, changes: object): [object, object] {
  const named = (whole: object, names: object): object =>
    Object.fromEntries(
      Object.entries(whole).flatMap(([name, value]: [string, unknown]) => {
        const change: unknown = Object.getOwnPropertyDescriptor(names, name)?.value;
        return change === undefined
          ? []
          : [[name, isMap(change) && isMap(value) ? named(value, change) : value]];
      }),
    );
  const before = named(object, changes);
  return [before, merged(before, changes)];
}

/** The merge patch from one to the other. The packages for this trip over label keys such as `toJSON`. */
export const difference = (before: object, after: object): object | undefined =>
  jsonDifference(asJson(before), asJson(after));

function jsonDifference(before: object, after: object): object | undefined {
  const [old, next] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  const changes = [...new Set([...old.keys(), ...next.keys()])].flatMap((name) => {
    const [from, to]: unknown[] = [old.get(name) ?? null, next.get(name) ?? null];
    if (!isMap(from) || !isMap(to)) return isDeepStrictEqual(from, to) ? [] : [[name, to] as const];
    const change = jsonDifference(from, to);
    return change ? [[name, change] as const] : [];
  });
  return changes.length > 0 ? Object.fromEntries(changes) : undefined;
}

export const create = (kind: Kind, object: NewObject, why: Why): Write[] => [
  { op: 'create', target: refTo(kind, object), object: asJson(object), ...why },
];

/** Merges `changes` into the object, provided that nobody has touched it since it was read. */
export function patch(kind: Kind, object: KubeObject, changes: object, why: Why): Write[] {
  const changed = mayAlter(object, changes) && difference(...beforeAndAfter(object, changes));
  if (!changed) return [];
  const guard = { resourceVersion: object.metadata.resourceVersion };
  return [{ op: 'patch', target: refTo(kind, object), patch: changed, guard, ...why }];
}

/** The JSON patch that does what merging `changes` would. */
export const operationsFor = (object: object, changes: object): Operation[] =>
  mayAlter(object, changes) ? createPatch(...beforeAndAfter(object, changes)) : [];

/** Merges `changes` into the object, provided that its spec is as it was read. */
export function edit(kind: Kind, object: KubeObject, changes: object, why: Why): Write[] {
  const operations = operationsFor(object, changes);
  if (operations.length === 0) return [];
  const guard = { uid: object.metadata.uid, generation: object.metadata.generation ?? 0 };
  return [{ op: 'edit', target: refTo(kind, object), operations, guard, ...why }];
}

/** Sends the difference between two statuses to the status subresource. Fields in neither are left alone. */
export function patchStatus(
  kind: Kind,
  object: KubeObject,
  status: { before: object; after: object },
  why: Why,
): Write[] {
  const changed = difference(status.before, status.after);
  if (!changed) return [];
  const guard = { resourceVersion: object.metadata.resourceVersion };
  const target = refTo(kind, object);
  return [{ op: 'patch', subresource: 'status', target, patch: { status: changed }, guard, ...why }];
}

export function withFinalizer(kind: Kind, object: KubeObject, finalizer: string, isWanted: boolean): Write[] {
  const { finalizers = [], name } = object.metadata;
  if (finalizers.includes(finalizer) === isWanted) return [];
  const after = isWanted ? [...finalizers, finalizer] : finalizers.filter((each) => each !== finalizer);
  const reason = `${isWanted ? 'add the finalizer to' : 'remove the finalizer from'} ${kind.kind} ${name}`;
  return patch(kind, object, { metadata: { finalizers: after } }, { reason });
}

export function remove(kind: Kind, object: KubeObject, why: Why): Write[] {
  const { uid, resourceVersion, deletionTimestamp } = object.metadata;
  if (deletionTimestamp) return [];
  return [{ op: 'delete', target: refTo(kind, object), guard: { uid, resourceVersion }, ...why }];
}

/** The same writes, for a member cluster. */
export const inCluster = (cluster: string, writes: Write[]): Write[] =>
  writes.map((write) => ({ ...write, cluster }));

export const eventAbout = (
  kind: Kind,
  object: KubeObject,
  { type = 'Normal', reason, message }: { type?: KubeEvent['type']; reason: string; message: string },
): KubeEvent => ({ about: { ...refTo(kind, object), uid: object.metadata.uid }, type, reason, message });
