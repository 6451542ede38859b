import { Monitor } from '../../lambdas/watcher/waiting.ts';
import type { ListOptions, WatchEvent, WatchOptions } from '../../shared/kube/api.ts';
import { KubeError } from '../../shared/kube/errors.ts';
import type { Kind, KubeObject } from '../../shared/kube/object.ts';

const BOOKMARK_MS = 60_000;

/** The list and watch half of an API server, in memory. It keeps time with timers, so they can be faked. */
export class FakeWatchServer {
  /** Thrown by every request for the kind. */
  readonly faults = new Map<Kind, Error>();
  readonly requests: ({ verb: 'list' | 'watch'; kind: Kind } & ListOptions)[] = [];
  readonly #history: { kind: Kind; event: WatchEvent }[] = [];
  readonly #changed = new Monitor();
  #oldest = 0;

  get version(): string {
    return String(this.#history.length);
  }

  put(kind: Kind, object: KubeObject): void {
    const metadata = { ...object.metadata, resourceVersion: String(this.#history.length + 1) };
    this.#history.push({ kind, event: { type: 'MODIFIED', object: { ...object, metadata } } });
    this.#changed.notify();
  }

  /** Expires every version but the current one. */
  compact(): void {
    this.#oldest = this.#history.length;
  }

  async *pages(kind: Kind, options: ListOptions = {}): AsyncIterable<any> {
    this.#admit('list', kind, options);
    const latest = new Map<string, KubeObject>();
    for (const { kind: its, event } of this.#history) {
      const { namespace, name } = event.object.metadata;
      if (its === kind && (options.namespace ?? namespace) === namespace)
        latest.set(`${namespace}/${name}`, event.object);
    }
    yield { items: [...latest.values()], resourceVersion: this.version };
  }

  async *watch(kind: Kind, options: WatchOptions): AsyncIterable<any> {
    this.#admit('watch', kind, options);
    options.onOpen?.();
    let next = Number(options.resourceVersion);
    if (next < this.#oldest) throw new KubeError(410, 'too old resource version');
    const end = Date.now() + options.timeoutSeconds * 1000;
    const { signal, namespace } = options;
    while (Date.now() < end) {
      const ms = Math.min(end - Date.now(), BOOKMARK_MS);
      const hasNews = await this.#changed.until(() => next < this.#history.length, { signal, ms });
      if (signal?.aborted) return;
      if (!hasNews) {
        yield { type: 'BOOKMARK', object: { metadata: { resourceVersion: String(next) } } };
        continue;
      }
      const { kind: its, event } = this.#history[next++]!;
      if (its === kind && (!namespace || namespace === event.object.metadata.namespace)) yield event;
    }
  }

  #admit(verb: 'list' | 'watch', kind: Kind, { namespace, metadataOnly, labelSelector }: ListOptions): void {
    this.requests.push({ verb, kind, namespace, metadataOnly, labelSelector });
    const fault = this.faults.get(kind);
    if (fault) throw fault;
  }
}

export const membershipOf = (servers: Map<string, FakeWatchServer>) => ({
  members: async () => [...servers.keys()].map((name) => ({ name, id: name })),
  connect: async (name: string) => servers.get(name)!,
});
