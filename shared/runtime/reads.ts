import type { ListOptions, Reads } from '../kube/api.ts';
import type { Kind, KubeObject } from '../kube/object.ts';

/** The reads of one reconcile, which keep the answers to lists that are marked `mayLag`. */
export function readsOfOneReconcile(kube: Reads): Reads {
  const answers = new Map<string, Promise<KubeObject[]>>();
  return {
    get: (ref) => kube.get(ref),
    dryRunCreate: (kind, object) => kube.dryRunCreate(kind, object),
    list<T extends KubeObject>(kind: Kind, options?: ListOptions) {
      if (!options?.mayLag) return kube.list<T>(kind, options);
      const id = JSON.stringify([kind, options]);
      if (!answers.has(id)) answers.set(id, kube.list(kind, options));
      return answers.get(id) as Promise<T[]>;
    },
  };
}
