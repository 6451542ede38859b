import { listsWhole, type Source, watchesWhole } from '../../shared/catalog/intake.ts';
import type { Kube } from '../../shared/kube/api.ts';
import { hasStatus, KubeError, SilentWatch } from '../../shared/kube/errors.ts';
import type { KubeObject } from '../../shared/kube/object.ts';
import type { ChangeType } from './changes.ts';
import { backoff, pause } from './waiting.ts';

/** Longer than a run, since EKS audits each watch when it opens and when it ends. */
const WATCH_SECONDS = 900;
/** An expired version is reported just after the watch opens. One that has lasted this long is sound. */
const PROVEN_MS = 1000;
/** After an outage the cluster may have been restored or replaced, and its versions with it. */
const FAILURES_BEFORE_RELIST = 5;

export interface StreamPorts {
  kube: Pick<Kube, 'pages' | 'watch'>;
  signal: AbortSignal;
  /** The statuses that mean that there is nothing to watch, and no fault. */
  absentOn: number[];
  /** Resolves when a kind that was absent is worth asking for again. */
  whileAbsent(): Promise<void>;
  /** Has taken the change by the time it returns. The promise only holds back the next one. */
  onChange(change: ChangeType, object: KubeObject): Promise<void> | void;
  /** Comes before the version that the list reached is shown. */
  onRelist(): void;
  onFailure(error: unknown): void;
  onState(): void;
}

/** Follows one source: list, watch, and recover. */
export class Stream {
  readonly source: Source;
  /** Every change up to this version has been handed on. Absent when only a list can tell what changed. */
  version: string | undefined;
  state: 'starting' | 'watching' | 'absent' | 'failing';
  readonly #ports: StreamPorts;
  #failures = 0;

  constructor(source: Source, from: { version?: string; isAbsent?: boolean }, ports: StreamPorts) {
    this.source = source;
    this.version = from.version;
    this.state = from.isAbsent ? 'absent' : 'starting';
    this.#ports = ports;
  }

  /**
   * Shows `visit` every object or, with no version to resume from, hands each on. If that fails, the stream starts
   * with a relist, which makes up for it.
   */
  async survey(visit: (object: KubeObject) => void): Promise<void> {
    if (this.state === 'absent') return;
    try {
      if (this.version) await this.#list(visit);
      else this.version = await this.#relist();
    } catch (error) {
      this.version = undefined;
      if (this.#meansAbsent(error)) this.#enter('absent');
      else if (!this.#ports.signal.aborted) this.#ports.onFailure(error);
    }
  }

  /** Runs until the signal aborts, and never throws. */
  async follow(): Promise<void> {
    const { signal } = this.#ports;
    while (!signal.aborted) {
      try {
        if (this.state === 'absent' && !this.version) await this.#ports.whileAbsent();
        signal.throwIfAborted();
        this.version ??= await this.#relist();
        await this.#watch(this.version);
      } catch (error) {
        if (signal.aborted) return;
        if (!(error instanceof SilentWatch)) await this.#recoverFrom(error);
      }
    }
  }

  #meansAbsent(error: unknown): boolean {
    return this.#ports.absentOn.some((status) => hasStatus(error, status));
  }

  async #recoverFrom(error: unknown): Promise<void> {
    if (this.#meansAbsent(error)) {
      this.version = undefined;
      return this.#enter('absent');
    }
    const failures = ++this.#failures;
    const expired = hasStatus(error, 410);
    if (expired || failures === FAILURES_BEFORE_RELIST) this.version = undefined;
    if (expired && failures === 1) return;
    this.#ports.onFailure(error);
    this.#enter('failing');
    const askedSeconds = (error instanceof KubeError && error.retryAfterSeconds) || 0;
    await pause(Math.max(backoff(failures), askedSeconds * 1000), this.#ports.signal);
  }

  async #relist(): Promise<string> {
    const version = await this.#list((object) => this.#ports.onChange('LISTED', object));
    this.#ports.onRelist();
    return version;
  }

  async #list(visit: (object: KubeObject) => Promise<void> | void): Promise<string> {
    const { kind, namespace, labelSelector } = this.source;
    const metadataOnly = !listsWhole(this.source);
    let version = '';
    for await (const page of this.#ports.kube.pages(kind, { namespace, labelSelector, metadataOnly })) {
      for (const object of page.items) await visit(object);
      this.#ports.signal.throwIfAborted();
      version = page.resourceVersion;
    }
    return version;
  }

  async #watch(resourceVersion: string): Promise<void> {
    const { kube, signal } = this.#ports;
    const { kind, namespace, labelSelector } = this.source;
    const began = performance.now();
    let proving: NodeJS.Timeout | undefined;
    const prove = () => {
      this.#failures = 0;
      this.#enter('watching');
    };
    const events = kube.watch(kind, {
      namespace,
      labelSelector,
      metadataOnly: !watchesWhole(this.source),
      resourceVersion,
      timeoutSeconds: WATCH_SECONDS,
      signal,
      onOpen: () => (proving = setTimeout(prove, PROVEN_MS)),
    });
    try {
      for await (const { type, object } of events) {
        if (type !== 'BOOKMARK') await this.#ports.onChange(type, object);
        this.version = object.metadata.resourceVersion;
      }
    } finally {
      clearTimeout(proving);
    }
    signal.throwIfAborted();
    prove();
    // Something that closes every watch at once must not make us spin.
    await pause(Math.max(0, began + PROVEN_MS - performance.now()), signal);
  }

  #enter(state: Stream['state']): void {
    this.state = state;
    this.#ports.onState();
  }
}
