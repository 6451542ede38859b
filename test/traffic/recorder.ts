import type { Kube } from '../../shared/kube/api.ts';
import type { Kind } from '../../shared/kube/object.ts';
import { type Revision, State } from '../chaos/history.ts';

const WATCH_SECONDS = 600;

/** `at` is when the change was heard of, in epoch milliseconds. */
export type Timed = Revision & { at: number };

/** Follows some kinds in every namespace, and keeps each change. */
export class Recorder {
  readonly #states = new Map<string, State>();
  readonly #revisions: Timed[] = [];
  readonly #stopped = new AbortController();
  #failure: unknown;

  constructor(kube: Kube, kinds: Kind[]) {
    for (const kind of kinds) this.#follow(kube, kind).catch((error) => (this.#failure = error));
  }

  async #follow(kube: Kube, kind: Kind): Promise<void> {
    const { signal } = this.#stopped;
    let resourceVersion = '0';
    while (!signal.aborted) {
      for await (const { type, object } of kube.watch(kind, {
        resourceVersion,
        timeoutSeconds: WATCH_SECONDS,
        signal,
      })) {
        ({ resourceVersion } = object.metadata);
        if (type === 'BOOKMARK') continue;
        const revision = { kind, isDeleted: type === 'DELETED', object, at: Date.now() };
        this.stateOf(object.metadata.namespace!).take(revision);
        this.#revisions.push(revision);
      }
    }
  }

  stateOf(namespace: string): State {
    return this.#states.get(namespace) ?? this.#states.set(namespace, new State()).get(namespace)!;
  }

  /** In the order in which etcd stored them. */
  historyOf(namespace: string): Timed[] {
    if (this.#failure) throw this.#failure;
    return this.#revisions
      .filter(({ object }) => object.metadata.namespace === namespace)
      .sort((a, b) => a.object.metadata.resourceVersion - b.object.metadata.resourceVersion);
  }

  stop(): void {
    this.#stopped.abort();
  }
}
