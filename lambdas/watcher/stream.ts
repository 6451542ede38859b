import type { Source } from '../../shared/catalog/intake.ts';
import type { Kube } from '../../shared/kube/api.ts';
import { hasStatus, KubeError } from '../../shared/kube/errors.ts';
import { type KubeObject, versionsOf } from '../../shared/kube/object.ts';
import type { ChangeType } from './changes.ts';
import { backoff, pause } from './waiting.ts';

/**
 * A watch says nothing when it opens, so the first is short: its clean end shows that it is allowed and has
 * caught up. Renewing the rest bounds how long a dead connection goes unnoticed, and brings a bookmark.
 */
const WATCH_SECONDS = { first: 1, later: 60 };
/** After an outage the cluster may have been restored or replaced, and its versions with it. */
const FAILURES_BEFORE_RELIST = 5;

export interface StreamPorts {
  kube: Pick<Kube, 'pages' | 'watch'>;
  signal: AbortSignal;
  /** How often to look for a kind that is not installed. */
  absentMs: number;
  /** Has taken the change by the time it returns. The promise only holds back the next one. */
  onChange(change: ChangeType, object: KubeObject): Promise<void>;
  onRelist(): void;
  onFailure(error: unknown): void;
  onState(): void;
}

/** Follows one source: list, watch, and recover. */
export class Stream {
  readonly source: Source;
  /** Every change up to this version has been handed on. Absent when only a list can tell what changed. */
  version: string | undefined;
  state: 'starting' | 'watching' | 'absent' | 'failing' = 'starting';
  readonly #ports: StreamPorts;

  constructor(source: Source, version: string | undefined, ports: StreamPorts) {
    this.source = source;
    this.version = version;
    this.#ports = ports;
  }

  /** Shows `visit` every object. If that fails, the stream starts with a relist, which makes up for it. */
  async survey(visit: (object: KubeObject) => void): Promise<void> {
    try {
      await this.#list(visit);
    } catch (error) {
      this.version = undefined;
      if (!hasStatus(error, 404) && !this.#ports.signal.aborted) this.#ports.onFailure(error);
    }
  }

  /** Runs until the signal aborts, and never throws. */
  async follow(): Promise<void> {
    const { signal, absentMs } = this.#ports;
    let failures = 0;
    while (!signal.aborted) {
      try {
        this.version ??= await this.#relist();
        await this.#watch(this.version);
        failures = 0;
      } catch (error) {
        if (signal.aborted) return;
        if (hasStatus(error, 404)) {
          this.version = undefined;
          this.#enter('absent');
          // Each look takes a request for each version.
          await pause(absentMs * versionsOf(this.source.kind).length, signal);
          continue;
        }
        failures++;
        const expired = hasStatus(error, 410);
        if (expired || failures === FAILURES_BEFORE_RELIST) this.version = undefined;
        if (expired && failures === 1) continue;
        this.#ports.onFailure(error);
        this.#enter('failing');
        const askedSeconds = (error instanceof KubeError && error.retryAfterSeconds) || 0;
        await pause(Math.max(backoff(failures), askedSeconds * 1000), signal);
      }
    }
  }

  async #relist(): Promise<string> {
    const version = await this.#list((object) => this.#ports.onChange('LISTED', object));
    this.#ports.onRelist();
    return version;
  }

  async #list(visit: (object: KubeObject) => Promise<void> | void): Promise<string> {
    const { kind, namespace, labelSelector, interests } = this.source;
    const metadataOnly = !interests.some(({ references, names }) => references ?? names);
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
    const { kind, namespace, labelSelector, interests } = this.source;
    const metadataOnly = interests.every(
      (each) => !each.references && !each.names && (!each.fingerprint || each.metadataOnly),
    );
    const timeoutSeconds = this.state === 'watching' ? WATCH_SECONDS.later : WATCH_SECONDS.first;
    const opened = performance.now();
    const events = kube.watch(kind, {
      namespace,
      labelSelector,
      metadataOnly,
      resourceVersion,
      timeoutSeconds,
      signal,
    });
    for await (const { type, object } of events) {
      if (type !== 'BOOKMARK') await this.#ports.onChange(type, object);
      this.version = object.metadata.resourceVersion;
    }
    signal.throwIfAborted();
    const wasWatching = this.state === 'watching';
    this.#enter('watching');
    // Something that closes every watch at once must not make us spin.
    if (wasWatching) await pause(Math.max(0, opened + 1000 - performance.now()), signal);
  }

  #enter(state: Stream['state']): void {
    this.state = state;
    this.#ports.onState();
  }
}
