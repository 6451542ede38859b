import type { ListOptions, Reads } from '../kube/api.ts';
import type { Kind, KubeObject, Ref } from '../kube/object.ts';

/** The reads of one reconcile, which keep the answers to lists that are marked `mayLag`. */
export function readsOfOneReconcile(kube: Reads): Reads {
  const answers = new Map<string, Promise<KubeObject[]>>();
  return {
    get: (ref) => kube.get(ref),
    dryRunCreate: (...request) => kube.dryRunCreate(...request),
    list<T extends KubeObject>(kind: Kind, options?: ListOptions) {
      if (!options?.mayLag) return kube.list<T>(kind, options);
      const id = JSON.stringify([kind, options]);
      if (!answers.has(id)) answers.set(id, kube.list(kind, options));
      return answers.get(id) as Promise<T[]>;
    },
  };
}

/** An object as one pass read it. */
export interface Seen {
  kind: Kind;
  object: KubeObject;
}

/** The same reads, which add to `seen` every object that they return. */
export const noting = (reads: Reads, seen: Seen[]): Reads => ({
  dryRunCreate: (...request) => reads.dryRunCreate(...request),
  async get<T extends KubeObject>(ref: Ref) {
    const object = await reads.get<T>(ref);
    if (object) seen.push({ kind: ref.kind, object });
    return object;
  },
  async list<T extends KubeObject>(kind: Kind, options?: ListOptions) {
    const objects = await reads.list<T>(kind, options);
    for (const object of objects) seen.push({ kind, object });
    return objects;
  },
});
