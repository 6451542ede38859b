import { randomUUID } from 'node:crypto';
import { applyPatch, createPatch } from 'rfc6902';
import { apply } from 'tiny-merge-patch';
import type { ListOptions, Reads } from '../../shared/kube/api.ts';
import { refId } from '../../shared/kube/object-set.ts';
import {
  type Kind,
  type KubeObject,
  type NewObject,
  type Ref,
  refTo,
  timestamp,
} from '../../shared/kube/object.ts';
import type { Write } from '../../shared/plan/controller.ts';

/** A cluster as it would be after some writes. They are kept here, and the cluster itself is only read. */
export class Sketch implements Reads {
  readonly #base: Reads;
  readonly #now: Date;
  /** `object` is absent for one that was deleted. */
  readonly #changed = new Map<string, { ref: Ref; object?: KubeObject }>();

  constructor(base: Reads, now: Date) {
    this.#base = base;
    this.#now = now;
  }

  async get<T extends KubeObject>(ref: Ref): Promise<T | undefined> {
    const changed = this.#changed.get(idOf(ref));
    return changed ? (changed.object as T | undefined) : this.#base.get<T>(ref);
  }

  async list<T extends KubeObject>(kind: Kind, options: ListOptions = {}): Promise<T[]> {
    const stored = await this.#base.list<T>(kind, options);
    const sketched = [...this.#changed.values()]
      .filter(({ ref }) => ref.kind.group === kind.group && ref.kind.kind === kind.kind)
      .flatMap(({ object }) => (object && isSelected(object, options) ? [object as T] : []));
    return [...stored.filter((object) => !this.#changed.has(idOf(refTo(kind, object)))), ...sketched];
  }

  dryRunCreate<T extends KubeObject>(...request: Parameters<Reads['dryRunCreate']>): Promise<T> {
    return this.#base.dryRunCreate<T>(...request);
  }

  /** Adds an object, with the metadata that a server would give it. */
  put(kind: Kind, object: NewObject): KubeObject {
    const given = {
      uid: randomUUID(),
      resourceVersion: '1',
      generation: 1,
      creationTimestamp: timestamp(this.#now),
    };
    const stored = { ...object, metadata: { ...given, ...object.metadata } };
    const ref = refTo(kind, stored);
    this.#changed.set(idOf(ref), { ref, object: stored });
    return stored;
  }

  /** False if it is a create, and the name is in use. */
  async write(write: Write): Promise<boolean> {
    const { target: ref } = write;
    const before = await this.get(ref);
    if (write.op !== 'create') this.#changed.set(idOf(ref), { ref, object: before && after(before, write) });
    else if (before) return false;
    else this.put(ref.kind, write.object);
    return true;
  }
}

const idOf = (ref: Ref): string => refId(ref.kind.namespaced ? ref : { ...ref, namespace: undefined });

function after(before: KubeObject, write: Write): KubeObject | undefined {
  let object = structuredClone(before);
  if (write.op === 'patch') object = apply(object, write.patch) as KubeObject;
  else if (write.op === 'edit') applyPatch(object, write.operations);
  else return undefined;
  // Planners tell by this that a workload has yet to act on a change.
  if (object.metadata.generation && createPatch(before.spec, object.spec).length > 0)
    object.metadata.generation++;
  return object;
}

function isSelected(
  { metadata }: KubeObject,
  { namespace, labelSelector = '', fieldSelector = '' }: ListOptions,
) {
  const fields = { 'metadata.name': metadata.name, 'metadata.namespace': metadata.namespace ?? '' };
  const isInNamespace = !namespace || !metadata.namespace || metadata.namespace === namespace;
  return isInNamespace && selects(labelSelector, metadata.labels) && selects(fieldSelector, fields);
}

/** For the forms that `selectorString` writes. */
function selects(selector: string, values: Record<string, string> = {}): boolean {
  const terms = selector.matchAll(/(!?)([^\s,=!]+)(?:(!?=)([^,]*)| (in|notin) \(([^)]*)\))?/g);
  return [...terms].every(([, not, key = '', equals, value, among, list]) => {
    const allowed = equals ? [value] : list?.split(',');
    const holds = Object.hasOwn(values, key) && (allowed?.includes(values[key] ?? '') ?? true);
    return not || equals === '!=' || among === 'notin' ? !holds : holds;
  });
}

/** A cluster with nothing in it, which takes any object as it comes. */
export const emptyCluster: Reads = {
  get: () => Promise.resolve(undefined),
  list: () => Promise.resolve([]),
  dryRunCreate: <T>(_kind: Kind, object: NewObject) => Promise.resolve(object as T),
};
