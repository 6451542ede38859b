import { setMaxListeners } from 'node:events';
import type { Source } from '../../shared/catalog/intake.ts';
import { inMember, type Membership, viewOf, type MemberView } from '../../shared/members/sources.ts';
import type { ClusterWatch } from './cluster-watch.ts';
import { backoff, Monitor, pause } from './waiting.ts';

export interface MemberWatchPorts {
  membership: Membership;
  watchOf(kube: MemberView, signal: AbortSignal, place: (source: Source) => Source): ClusterWatch;
  onGone(source: Source): void;
  onFailure(error: unknown): void;
}

/** Keeps the same sources watched in every member, as members come, change and go. */
export class MemberWatches {
  /** Whether the members have been listed, or that has failed, at least once. */
  hasLooked = false;
  readonly #watchesEach: number;
  readonly #ports: MemberWatchPorts;
  readonly #running = new Map<string, { watch: ClusterWatch; stop: AbortController }>();
  readonly #news = new Monitor();
  #isStale = true;

  constructor(watchesEach: number, ports: MemberWatchPorts) {
    this.#watchesEach = watchesEach;
    this.#ports = ports;
  }

  get watches(): ClusterWatch[] {
    return [...this.#running.values()].map(({ watch }) => watch);
  }

  /** For when the members may no longer be the same. */
  lookAgain(): void {
    this.#isStale = true;
    this.#news.notify();
  }

  /** Runs until the signal aborts, and never throws. `room` is how many watches it may hold. */
  async follow(signal: AbortSignal, room: number): Promise<void> {
    for (let failures = 0; !signal.aborted && (await this.#news.until(() => this.#isStale, { signal }));) {
      this.#isStale = false;
      try {
        await this.#update(signal, room);
        failures = 0;
      } catch (error) {
        if (!signal.aborted) this.#ports.onFailure(error);
        this.#isStale = true;
        failures++;
      }
      this.hasLooked = true;
      if (failures > 0) await pause(backoff(failures), signal);
    }
  }

  async #update(signal: AbortSignal, room: number): Promise<void> {
    const { membership } = this.#ports;
    const members = new Map((await membership.members()).map((member) => [member.id, member]));
    for (const [id, { watch, stop }] of this.#running) {
      if (members.has(id)) continue;
      stop.abort();
      this.#running.delete(id);
      for (const { source } of watch.streams) this.#ports.onGone(source);
    }
    for (const [id, member] of members) {
      if (this.#running.has(id)) continue;
      if ((this.#running.size + 1) * this.#watchesEach > room) {
        throw new Error(
          `No watches are left for the member ${member.name}: each takes ${this.#watchesEach} of ${room}`,
        );
      }
      const stop = new AbortController();
      const either = AbortSignal.any([signal, stop.signal]);
      setMaxListeners(0, either);
      const watch = this.#ports.watchOf(viewOf(membership, member.name), either, (source) =>
        inMember(source, member),
      );
      this.#running.set(id, { watch, stop });
      void watch.follow();
    }
  }
}
