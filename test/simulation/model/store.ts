import { isDeepStrictEqual } from 'node:util';
import { KubeError } from '../../../shared/kube/errors.ts';
import { apiVersionOf, type Kind, type Ref, refTo, timestamp } from '../../../shared/kube/object.ts';
import type { Clock } from './clock.ts';

export interface Change {
  kind: Kind;
  before?: any;
  after?: any;
}

export const copy = <T>(value: T): T => JSON.parse(JSON.stringify(value));

export const hasLabels = (object: any, wanted: Record<string, string>): boolean =>
  Object.keys(wanted).every((key) => object.metadata.labels?.[key] === wanted[key]);

const WITHOUT_STATUS_SUBRESOURCE = new Set([
  'AnalysisRun',
  'Experiment',
  'RolloutBlock',
  'ReleaseHistory',
  'Application',
  'Release',
  'InstallationTarget',
]);
const WITHOUT_GENERATION = new Set(['Service', 'Event']);

/** The cluster's objects. They are frozen, so readers share them and a planner that changes one throws. */
export class Store {
  readonly listeners: ((change: Change) => void)[] = [];
  /** Whether Towpath's own kinds are served. */
  hasOwnCrds = false;
  readonly #clock: Clock;
  readonly #objects = new Map<string, Map<string, any>>();
  #revision = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get({ kind, namespace, name }: Ref): any {
    return this.#ofKind(kind).get(`${namespace}/${name}`);
  }

  all(kind: Kind): any[] {
    return [...this.#ofKind(kind).values()];
  }

  /** What `create` would store. */
  admit(kind: Kind, object: any): any {
    if (this.get(refTo(kind, object))) {
      throw new KubeError(409, `"${object.metadata.name}" already exists`, { reason: 'AlreadyExists' });
    }
    const metadata = {
      ...object.metadata,
      uid: `uid-${this.#revision + 1}`,
      creationTimestamp: timestamp(new Date(this.#clock.now)),
      ...(!WITHOUT_GENERATION.has(kind.kind) && { generation: 1 }),
    };
    return withDefaults(kind, copy({ ...object, apiVersion: apiVersionOf(kind), kind: kind.kind, metadata }));
  }

  create(kind: Kind, object: any): any {
    return this.#put(kind, undefined, this.admit(kind, object));
  }

  /** Takes ownership of `object`. Leaves the status alone, as a kind with that subresource does. */
  update(kind: Kind, object: any): any {
    const before = this.get(refTo(kind, object));
    const after = withDefaults(kind, object);
    if (!WITHOUT_STATUS_SUBRESOURCE.has(kind.kind)) {
      if (before.status) after.status = before.status;
      else delete after.status;
    }
    if (before.metadata.generation && !isDeepStrictEqual(before.spec, after.spec))
      after.metadata.generation++;
    if (isDeepStrictEqual(before, after)) return before;
    const stored = this.#put(kind, before, after);
    if (stored.metadata.deletionTimestamp) this.delete(refTo(kind, stored));
    return stored;
  }

  setStatus(kind: Kind, object: any, status: object): any {
    const before = this.get(refTo(kind, object));
    return isDeepStrictEqual(before.status, status) ? before : this.#put(kind, before, { ...before, status });
  }

  merge(ref: Ref, patch: any, subresource?: string): any {
    const before = this.get(ref);
    return subresource === 'status'
      ? this.setStatus(ref.kind, before, mergePatch(before.status, patch.status))
      : this.update(ref.kind, copy(mergePatch(before, patch)));
  }

  /** An object with finalizers is only marked, and goes with the update that removes the last. */
  delete(ref: Ref): void {
    const before = this.get(ref);
    if (before?.metadata.finalizers?.length) {
      const { deletionTimestamp, generation } = before.metadata;
      const marks = { deletionTimestamp: timestamp(new Date(this.#clock.now)), generation: generation + 1 };
      if (!deletionTimestamp)
        this.#put(ref.kind, before, { ...before, metadata: { ...before.metadata, ...marks } });
      return;
    }
    this.#ofKind(ref.kind).delete(`${ref.namespace}/${ref.name}`);
    for (const listener of this.listeners) listener({ kind: ref.kind, before });
  }

  #put(kind: Kind, before: any, object: any): any {
    const metadata = { ...object.metadata, resourceVersion: String(++this.#revision) };
    const after = freeze({ ...object, metadata });
    this.#ofKind(kind).set(`${metadata.namespace}/${metadata.name}`, after);
    for (const listener of this.listeners) listener({ kind, before, after });
    return after;
  }

  #ofKind({ group, kind }: Kind): Map<string, any> {
    const id = `${group}/${kind}`;
    return this.#objects.get(id) ?? this.#objects.set(id, new Map()).get(id)!;
  }
}

/** Shares whatever the patch leaves alone, which keeps comparisons quick. */
function mergePatch(target: any, patch: any): any {
  if (typeof patch !== 'object' || Array.isArray(patch)) return patch;
  const result = { ...target };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else if (value !== undefined) result[key] = mergePatch(target?.[key], value);
  }
  return result;
}

function freeze<T>(value: T): T {
  if (typeof value !== 'object' || value === null || Object.isFrozen(value)) return value;
  for (const key in value) freeze(value[key]);
  return Object.freeze(value);
}

/** Enough of the server's habits that what is read back differs from what was sent. */
function withDefaults(kind: Kind, object: any): any {
  const template = kind.group === 'apps' ? object.spec.template : undefined;
  for (const metadata of [object.metadata, template?.metadata ?? {}]) {
    for (const field of ['labels', 'annotations', 'ownerReferences']) {
      if (Object.keys(metadata[field] ?? {}).length === 0) delete metadata[field];
    }
  }
  if (!template) return object;
  if (!object.spec.minReadySeconds) delete object.spec.minReadySeconds;
  template.spec.restartPolicy ??= 'Always';
  template.spec.securityContext ??= {};
  for (const container of template.spec.containers) {
    container.imagePullPolicy ??= 'IfNotPresent';
    container.resources ??= {};
    for (const port of container.ports ?? []) port.protocol ??= 'TCP';
  }
  return object;
}
