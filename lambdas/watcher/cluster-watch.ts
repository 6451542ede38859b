import { bareSource, type Source } from '../../shared/catalog/intake.ts';
import { isCustom, kinds } from '../../shared/kube/kinds.ts';
import { type Kind, type KubeObject, versionsOf } from '../../shared/kube/object.ts';
import type { MemberView } from '../../shared/members/sources.ts';
import type { ChangeType } from './changes.ts';
import type { Versions } from './checkpoints.ts';
import { Stream } from './stream.ts';
import { backoff, Monitor, pause } from './waiting.ts';

/** In a checkpoint, in place of a version. It holds until the watch of CRDs, resumed from the same checkpoint, says otherwise. */
const ABSENT = 'absent';
/** A new CRD is served a moment later, and not by every API server at once. These tries span about half a minute. */
const TRIES_AFTER_NEWS = 8;
/** A kind that comes without a CRD is found by asking, at a random time within this. */
const RECHECK_MS = 6 * 3_600_000;
/** How often to ask for the right to watch CRDs, which the roles of an earlier release lack. */
const RIGHT_RECHECK_MS = 60_000;

export interface ClusterWatchPorts {
  kube: MemberView;
  signal: AbortSignal;
  /** The checkpoint. */
  versions: Versions;
  /** How often to ask for a kind that is absent, while CRDs cannot be watched. */
  absentMs: number;
  onChange(source: Source, change: ChangeType, object: KubeObject): Promise<void>;
  onRelist(source: Source): void;
  onFailure(source: Source, error: unknown): void;
  onState(): void;
}

const definitionOf = ({ plural, group }: Kind) => `${plural}.${group}`;

/** The watches of one cluster. One more, on CRDs, tells when a kind that was absent is worth asking for. */
export class ClusterWatch {
  readonly streams: Stream[];
  readonly #ports: ClusterWatchPorts;
  readonly #definitions: Stream;
  /** The sources whose CRD has changed, and how often each has been asked for since. */
  readonly #tries = new Map<Source, number>();
  readonly #news = new Monitor();

  /** @param place Gives a source the id that it has in this cluster. */
  constructor(sources: Source[], ports: ClusterWatchPorts, place = (source: Source) => source) {
    const { kube, signal, versions } = ports;
    this.#ports = ports;
    this.streams = sources.map(place).map((source) => {
      const isAbsent = versions[source.id] === ABSENT;
      return new Stream(source, isAbsent ? { isAbsent } : { version: versions[source.id] }, {
        kube,
        signal,
        absentOn: [404],
        whileAbsent: () => this.#whileAbsent(source),
        onChange: (change, object) => ports.onChange(source, change, object),
        onRelist: () => ports.onRelist(source),
        onFailure: (error) => ports.onFailure(source, error),
        onState: () => ports.onState(),
      });
    });
    const source = place(bareSource(kinds.customResourceDefinition));
    this.#definitions = new Stream(
      source,
      { version: versions[source.id] },
      {
        kube,
        signal,
        absentOn: [403],
        whileAbsent: () => pause(RIGHT_RECHECK_MS, signal),
        onChange: (_, { metadata }) => this.#hearOf(metadata.name),
        onRelist() {},
        onFailure: (error) => ports.onFailure(source, error),
        onState: () => this.#news.notify(),
      },
    );
  }

  /** How far each watch has got. */
  get reached(): [id: string, version: string][] {
    return [...this.streams, this.#definitions].flatMap(({ source, version, state }) => {
      const isSurelyAbsent = state === 'absent' && this.#definitions.version && !this.#tries.has(source);
      const place = version ?? (isSurelyAbsent && ABSENT);
      return place ? [[source.id, place] as [string, string]] : [];
    });
  }

  /** Runs until the signal aborts, and never throws. */
  async follow(): Promise<void> {
    const needsDefinitions = this.streams.some(({ source }) => isCustom(source.kind));
    const streams = needsDefinitions ? [this.#definitions, ...this.streams] : this.streams;
    await Promise.all(streams.map((stream) => stream.follow()));
  }

  #hearOf(definition: string): void {
    for (const { source } of this.streams)
      if (definitionOf(source.kind) === definition) this.#tries.set(source, 0);
    this.#news.notify();
  }

  async #whileAbsent(source: Source): Promise<void> {
    const { signal, absentMs } = this.#ports;
    if ((this.#tries.get(source) ?? 0) >= TRIES_AFTER_NEWS) this.#tries.delete(source);
    const isBlind = () => ['absent', 'failing'].includes(this.#definitions.state);
    await this.#news.until(() => this.#tries.has(source) || isBlind(), {
      signal,
      ms: Math.random() * RECHECK_MS,
    });

    const tries = this.#tries.get(source);
    if (tries !== undefined) {
      this.#tries.set(source, tries + 1);
      await pause(backoff(tries + 1), signal);
    } else if (isBlind()) {
      // Each look takes a request for each version.
      await pause(absentMs * versionsOf(source.kind).length, signal);
    }
  }
}
