import { setMaxListeners } from 'node:events';
import type { Source } from '../../shared/catalog/intake.ts';
import { inMember, type Membership, viewOf, type MemberView } from '../../shared/members/sources.ts';
import type { Stream } from './stream.ts';
import { pause } from './waiting.ts';

export interface MemberWatchPorts {
  membership: Membership;
  streamOf(source: Source, kube: MemberView, signal: AbortSignal): Stream;
  onGone(source: Source): void;
  onFailure(error: unknown): void;
}

/** Keeps the same sources watched in every member, as members come, change and go. */
export class MemberWatches {
  /** Whether the members have been listed, or that has failed, at least once. */
  hasLooked = false;
  readonly #sources: Source[];
  readonly #ports: MemberWatchPorts;
  readonly #running = new Map<string, { streams: Stream[]; stop: AbortController }>();

  constructor(sources: Source[], ports: MemberWatchPorts) {
    this.#sources = sources;
    this.#ports = ports;
  }

  get streams(): Stream[] {
    return [...this.#running.values()].flatMap(({ streams }) => streams);
  }

  /** Runs until the signal aborts, and never throws. `room` is how many watches it may hold. */
  async follow({
    signal,
    everyMs,
    room,
  }: {
    signal: AbortSignal;
    everyMs: number;
    room: number;
  }): Promise<void> {
    while (!signal.aborted) {
      await this.#update(signal, room).catch(
        (error: unknown) => signal.aborted || this.#ports.onFailure(error),
      );
      this.hasLooked = true;
      await pause(everyMs, signal);
    }
  }

  async #update(signal: AbortSignal, room: number): Promise<void> {
    const { membership } = this.#ports;
    const members = new Map((await membership.members()).map((member) => [member.id, member]));
    for (const [id, { streams, stop }] of this.#running) {
      if (members.has(id)) continue;
      stop.abort();
      this.#running.delete(id);
      for (const { source } of streams) this.#ports.onGone(source);
    }
    for (const [id, member] of members) {
      if (this.#running.has(id)) continue;
      if (this.streams.length + this.#sources.length > room) {
        throw new Error(
          `No watches are left for the member ${member.name}: each takes ${this.#sources.length} of ${room}`,
        );
      }
      const stop = new AbortController();
      const either = AbortSignal.any([signal, stop.signal]);
      setMaxListeners(0, either);
      const view = viewOf(membership, member.name);
      const streams = this.#sources.map((source) =>
        this.#ports.streamOf(inMember(source, member), view, either),
      );
      this.#running.set(id, { streams, stop });
      for (const stream of streams) void stream.follow();
    }
  }
}
