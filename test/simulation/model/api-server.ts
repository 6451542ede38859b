import { applyPatch } from 'rfc6902';
import type { Kube, Preconditions } from '../../../shared/kube/api.ts';
import { KubeError } from '../../../shared/kube/errors.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { type Kind, type Ref, refTo } from '../../../shared/kube/object.ts';
import { isSelected } from '../../../shared/kube/selection.ts';
import { copy, type Store } from './store.ts';
import type { Workloads } from './workloads.ts';

/**
 * The store as a controller sees it, with the real server's answers to a failed guard.
 * `onWrite` runs as each write arrives, Events excepted, and may throw to refuse it. So may `onRead`.
 */
export function apiServer(
  store: Store,
  workloads: Workloads,
  onWrite: (target: Ref) => void,
  onRead: (kind: Kind, isDryRun?: boolean) => void = () => {},
): Kube {
  function guarded(ref: Ref, { uid, resourceVersion }: Preconditions = {}) {
    onWrite(ref);
    const object = store.get(ref);
    if (!object) throw new KubeError(404, `"${ref.name}" not found`);
    const { metadata } = object;
    if ((uid && uid !== metadata.uid) || (resourceVersion && resourceVersion !== metadata.resourceVersion)) {
      throw new KubeError(409, 'the object has been modified', { reason: 'Conflict' });
    }
    return object;
  }

  return {
    async get(ref) {
      onRead(ref.kind);
      return store.get(ref);
    },
    async list(kind, options = {}) {
      onRead(kind);
      if (options.isStrict && !store.hasOwnCrds) throw new KubeError(404, '404 page not found');
      return store.all(kind).filter((object) => isSelected(object, options));
    },
    async dryRunCreate(kind, object) {
      onRead(kind, true);
      return store.admit(kind, object);
    },
    async create(kind, object) {
      if (kind !== kinds.event) onWrite(refTo(kind, object));
      return store.create(kind, object);
    },
    async mergePatch(ref, patch: any, subresource) {
      guarded(ref, patch.metadata);
      return store.merge(ref, patch, subresource);
    },
    async jsonPatch(ref, operations) {
      const object = copy(guarded(ref));
      if (applyPatch(object, operations).some(Boolean)) {
        throw new KubeError(422, 'the server rejected our request due to an error in our request');
      }
      return store.update(ref.kind, object);
    },
    async delete(ref, options) {
      guarded(ref, options?.preconditions);
      store.delete(ref);
    },
    async post(ref, subresource, body: any): Promise<any> {
      if (subresource !== 'eviction') notModelled(subresource);
      workloads.evict(guarded(ref, body.deleteOptions?.preconditions));
    },
    pages: () => notModelled('paging'),
    watch: () => notModelled('a watch request'),
    close() {},
  };
}

function notModelled(what: string): never {
  throw new Error(`The model has no support for ${what}`);
}
