import { EventEmitter, once } from 'node:events';
import type { Kube } from '../../shared/kube/api.ts';
import type { Kind } from '../../shared/kube/object.ts';

const WATCH_SECONDS = 3600;
const PATIENCE_MS = 30 * 60_000;

/** The objects of one kind in a namespace, kept by a watch, so that timing them needs no polling. */
export class Mirror {
  readonly #objects = new Map<string, any>();
  readonly #changes = new EventEmitter().setMaxListeners(0);

  constructor(kube: Kube, kind: Kind, namespace: string, signal: AbortSignal) {
    void (async () => {
      // The server drops a watch that falls behind.
      while (!signal.aborted) {
        const options = { namespace, resourceVersion: '0', timeoutSeconds: WATCH_SECONDS, signal };
        for await (const { type, object } of kube.watch(kind, options)) {
          if (type === 'BOOKMARK') continue;
          this.#objects.set(object.metadata.name, object);
          this.#changes.emit(object.metadata.name);
        }
      }
    })();
  }

  async until(name: string, condition: (object: any) => unknown): Promise<any> {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    while (!this.#objects.has(name) || !condition(this.#objects.get(name)))
      await once(this.#changes, name, { signal });
    return this.#objects.get(name);
  }
}
