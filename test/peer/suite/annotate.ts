import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import type { Kube } from '../../../shared/kube/api.ts';
import { hasStatus } from '../../../shared/kube/errors.ts';
import { refTo } from '../../../shared/kube/object.ts';

/** Gives each new Rollout these annotations, until the function that it returns is called. */
export function annotateRollouts(kube: Kube, annotations: Record<string, string>): () => Promise<void> {
  const stopped = new AbortController();
  const { signal } = stopped;
  async function follow() {
    while (!signal.aborted) {
      for await (const { type, object } of kube.watch(argoKinds.rollout, {
        resourceVersion: '0',
        timeoutSeconds: 60,
        signal,
      })) {
        if (type !== 'ADDED') continue;
        await kube
          .mergePatch(refTo(argoKinds.rollout, object), { metadata: { annotations } })
          .catch((error) => {
            if (!hasStatus(error, 404)) throw error;
          });
      }
    }
  }
  const following = follow().catch((error) => {
    if (!signal.aborted) throw error;
  });
  return () => {
    stopped.abort();
    return following;
  };
}
