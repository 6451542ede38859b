import type { Reads } from './api.ts';
import type { KubeObject, Ref } from './object.ts';

/** Objects that were read by name, as plain data. One that does not exist has no entry. */
export type ObjectSet = Readonly<Record<string, KubeObject>>;

export const refId = ({ kind, namespace = '', name }: Ref): string =>
  `${kind.group}/${kind.kind}/${namespace}/${name}`;

export const lookup = <T extends KubeObject = KubeObject>(objects: ObjectSet, ref: Ref): T | undefined =>
  objects[refId(ref)] as T | undefined;

/** Reads each distinct object once, all in parallel. */
export async function readAll(reads: Reads, refs: Ref[]): Promise<ObjectSet> {
  const distinct = [...new Map(refs.map((ref) => [refId(ref), ref]))];
  const found = await Promise.all(distinct.map(async ([id, ref]) => ({ id, object: await reads.get(ref) })));
  return Object.fromEntries(found.flatMap(({ id, object }) => (object ? [[id, object]] : [])));
}
