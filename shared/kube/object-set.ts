import type { Reads } from './api.ts';
import type { KubeObject, Ref } from './object.ts';

/** Objects that were read by name, as plain data. One that does not exist has no entry. */
export type ObjectSet = Readonly<Record<string, KubeObject>>;

export const refId = ({ kind, namespace = '', name }: Ref): string =>
  `${kind.group}/${kind.kind}/${namespace}/${name}`;

export const lookup = <T extends KubeObject = KubeObject>(objects: ObjectSet, ref: Ref): T | undefined =>
  objects[refId(ref)] as T | undefined;

/** As the name in a `Ref`, it stands for every object of the kind in the namespace. */
export const EVERY_NAME = '*';

/** What was read of a kind in a namespace. */
export const lookupAll = <T extends KubeObject>(objects: ObjectSet, where: Omit<Ref, 'name'>): T[] =>
  Object.keys(objects)
    .filter((id) => id.startsWith(refId({ ...where, name: '' })))
    .sort()
    .map((id) => objects[id] as T);

/** Reads each distinct object once, all in parallel. */
export async function readAll(reads: Reads, refs: Ref[]): Promise<ObjectSet> {
  const distinct = [...new Map(refs.map((ref) => [refId(ref), ref])).values()];
  return Object.fromEntries((await Promise.all(distinct.map((ref) => entriesFor(reads, ref)))).flat());
}

async function entriesFor(reads: Reads, ref: Ref): Promise<[string, KubeObject][]> {
  if (ref.name !== EVERY_NAME) {
    const object = await reads.get(ref);
    return object ? [[refId(ref), object]] : [];
  }
  const listed = await reads.list(ref.kind, { namespace: ref.namespace });
  return listed.map((object) => [refId({ ...ref, name: object.metadata.name }), object]);
}
