import { createHash } from 'node:crypto';
import { Pointer } from 'rfc6902/pointer.js';
import type { KubeObject, Ref } from '../kube/object.ts';
import type { Write } from '../plan/controller.ts';

/** How to tell afterwards whether a write took effect. Stored in the table: new fields must be optional. */
export interface Proof {
  target: Ref;
  cluster?: string;
  op: Write['op'];
  /** What the write was guarded by. */
  uid?: string;
  resourceVersion?: string;
  /** The places that it changes, each with a hash of what it puts there. */
  marks: [path: string[], hash: string][];
}

const MAX_MARKS = 30;

const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** The server sorts the keys of a custom resource. */
const sorted = (_: string, value: unknown) =>
  isMap(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
const hashOf = (value: unknown): string =>
  createHash('sha256')
    .update(JSON.stringify(value ?? null, sorted))
    .digest('base64url')
    .slice(0, 12);

type Leaf = [path: string[], value: unknown];

const leavesOf = (value: unknown, path: string[]): Leaf[] =>
  isMap(value)
    ? Object.entries(value).flatMap(([name, item]) => leavesOf(item, [...path, name]))
    : [[path, value]];

function changesIn(write: Write): Leaf[] {
  if (write.op === 'patch') return leavesOf(write.patch, []);
  if (write.op !== 'edit') return [];
  return write.operations.flatMap((operation) =>
    leavesOf('value' in operation ? operation.value : null, Pointer.fromJSON(operation.path).tokens.slice(1)),
  );
}

export function proofOf(write: Write): Proof {
  const changes = changesIn(write);
  // Others remove fields too, as a promotion does a pause. So removals count only where there is nothing else.
  const values = changes.filter(([, value]) => value !== null);
  const marks = (values.length > 0 ? values : changes)
    .slice(0, MAX_MARKS)
    .map(([path, value]): Proof['marks'][0] => [path, hashOf(value)]);
  return {
    target: write.target,
    cluster: write.cluster,
    op: write.op,
    ...('guard' in write && write.guard),
    marks,
  };
}

/**
 * A write holds only what it changes, so any of that in the object shows that it got through, even if somebody has
 * changed the rest since. Ask before the controller writes to that object again.
 */
export function hasHappened(
  { op, uid, resourceVersion, marks }: Proof,
  object: KubeObject | undefined,
): boolean {
  if (op === 'create') return !!object;
  if (op === 'delete' || op === 'evict')
    return !object || object.metadata.uid !== uid || !!object.metadata.deletionTimestamp;
  if (!object || object.metadata.resourceVersion === resourceVersion) return false;
  const at = (path: string[]) =>
    path.reduce<unknown>((part, name) => (part as Record<string, unknown> | undefined)?.[name], object);
  return marks.some(([path, hash]) => hashOf(at(path)) === hash);
}
