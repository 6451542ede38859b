import { setTimeout as sleep } from 'node:timers/promises';
import type { Kube } from '../../../shared/kube/api.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import type { Ref } from '../../../shared/kube/object.ts';

const RETRY_MS = 200;

/**
 * Traefik before 3.7.6 does not reload when only an endpoint's conditions change. Touching an object that it watches
 * makes it read them all again. Gives the function that stops this.
 */
export function announceEndpoints(kube: Kube, watched: Ref): () => Promise<void> {
  const stopped = new AbortController();
  const { signal } = stopped;
  let touching: Promise<unknown> = Promise.resolve();
  let isQueued = false;

  /** Changes that come during one touch share the next. A touch that fails is made up for when the watch reconnects. */
  function touch(): void {
    if (isQueued) return;
    isQueued = true;
    touching = touching.then(() => {
      isQueued = false;
      const annotations = { 'sandbox.towpath.dev/endpoints-changed': String(performance.now()) };
      return kube.mergePatch(watched, { metadata: { annotations } }).catch(() => undefined);
    });
  }

  async function follow(): Promise<void> {
    const options = { resourceVersion: '0', timeoutSeconds: 600, signal };
    while (!signal.aborted) {
      try {
        for await (const { type } of kube.watch(kinds.endpointSlice, options))
          if (type !== 'BOOKMARK') touch();
      } catch {
        await sleep(RETRY_MS);
      }
    }
  }

  const following = follow();
  return async () => {
    stopped.abort();
    await Promise.all([following, touching]);
  };
}
