import { type Key, keyId } from '../../shared/plan/key.ts';
import { MAX_CAUSES } from '../../shared/runtime/message.ts';
import type { DelayedKey } from '../../shared/runtime/queue.ts';
import { backoff, Monitor, pause } from './waiting.ts';

/** Past this many unsent keys the watches stop reading, and the API server holds the backlog instead. */
export const CAPACITY = 10_000;
const KEYS_PER_SEND = 100;
/** The gap between two messages for one key doubles for as long as its burst lasts. */
const GAP_MS = { first: 25, longest: 1_000 };
/** How long a key that can wait does so, unless a change that cannot comes meanwhile. */
const PATIENCE_MS = 1_000;

/** An `urgent` key cuts its burst's gap back to the first. A `patient` one waits for company. */
export type Pace = 'urgent' | 'usual' | 'patient';

/** By uid, the mark of the latest version of each object that woke a key. Absent if anything else did. */
export type Causes = ReadonlyMap<string, string> | undefined;

export const bothCauses = (earlier: Causes, later: Causes): Causes =>
  earlier && later && earlier.size + later.size <= MAX_CAUSES ? new Map([...earlier, ...later]) : undefined;

interface Unsent {
  key: Key;
  causes?: Causes;
  delaySeconds?: number;
  /** Its place in the order of arrival. A merged key keeps the earliest. */
  ticket: number;
  /** By the monotonic clock, like every time here: the wall clock may step back. */
  notBefore: number;
}

export interface Sender {
  /** Resolves only when the queue has accepted every key. */
  send(messages: DelayedKey[]): Promise<void>;
  onFailure(error: unknown): void;
}

/** Keys on their way to one queue. The first of a burst goes at once, and one always goes after the last. */
export class Outbox {
  readonly #waiting = new Map<string, Unsent>();
  /** They go only when no other is due, and are merged with none. */
  #delayed: Unsent[] = [];
  #sending: Unsent[] = [];
  readonly #resting = new Map<string, { since: number; gap: number }>();
  readonly #monitor = new Monitor();
  #tickets = 0;

  add(key: Key, pace: Pace = 'usual', cause?: Causes): void {
    const id = keyId(key);
    const notBefore = pace === 'patient' ? performance.now() + PATIENCE_MS : 0;
    const [earlier, rest] = [this.#waiting.get(id), this.#resting.get(id)];
    const causes = earlier ? bothCauses(earlier.causes, cause) : cause;
    if (earlier) earlier.causes = causes;
    if (rest && pace === 'urgent') rest.gap = GAP_MS.first;
    else if (earlier && earlier.notBefore <= notBefore) return;
    // A key that was quiet for its whole gap starts a new burst.
    if (this.#restsUntil(id) <= performance.now()) this.#resting.delete(id);
    this.#tickets++;
    this.#waiting.set(id, { key, causes, ticket: earlier?.ticket ?? this.#tickets, notBefore });
    this.#monitor.notify();
  }

  /** For SQS to hold back. */
  addDelayed(key: Key, delaySeconds: number): void {
    this.#delayed.push({ key, delaySeconds, ticket: ++this.#tickets, notBefore: 0 });
    this.#monitor.notify();
  }

  async room(signal: AbortSignal): Promise<void> {
    await this.#monitor.until(() => this.#waiting.size < CAPACITY, { signal });
  }

  /** Whether the queue accepts, within `ms`, every key added so far. Later keys do not hold it up. */
  accepted(ms: number): Promise<boolean> {
    const last = this.#tickets;
    return this.#monitor.until(() => !this.#holdsUpTo(last), { ms });
  }

  /** Sends until `signal` aborts. A failed key is kept and sent again. */
  async pump(sender: Sender, signal: AbortSignal): Promise<void> {
    let failures = 0;
    while (!signal.aborted) {
      this.#sending = this.#takeDue();
      if (this.#sending.length === 0) {
        await this.#idle(signal);
        continue;
      }
      try {
        await sender.send(
          this.#sending.map(({ key, causes, delaySeconds }) => ({
            key,
            causes: causes && [...causes.values()],
            delaySeconds,
          })),
        );
        failures = 0;
      } catch (error) {
        this.#putBack();
        sender.onFailure(error);
        failures++;
      }
      this.#sending = [];
      this.#monitor.notify();
      if (failures > 0) await pause(backoff(failures), signal);
    }
  }

  #putBack(): void {
    this.#delayed = [...this.#sending.filter(({ delaySeconds }) => delaySeconds), ...this.#delayed];
    // It may take the place of a later change.
    for (const unsent of this.#sending)
      if (!unsent.delaySeconds) this.#waiting.set(keyId(unsent.key), { ...unsent, causes: undefined });
  }

  #holdsUpTo(last: number): boolean {
    for (const { ticket } of this.#waiting.values()) if (ticket <= last) return true;
    return [...this.#sending, ...this.#delayed.slice(0, 1)].some(({ ticket }) => ticket <= last);
  }

  #restsUntil(id: string): number {
    const rest = this.#resting.get(id);
    return rest ? rest.since + rest.gap : 0;
  }

  #dueAt(id: string, { notBefore }: Unsent): number {
    return Math.max(notBefore, this.#restsUntil(id));
  }

  #takeDue(): Unsent[] {
    const now = performance.now();
    const due: Unsent[] = [];
    for (const [id, unsent] of this.#waiting) {
      if (due.length === KEYS_PER_SEND) break;
      const rest = this.#resting.get(id);
      if (this.#dueAt(id, unsent) > now) continue;
      const gap = rest ? Math.min(rest.gap * 2, GAP_MS.longest) : GAP_MS.first;
      this.#resting.set(id, { since: now, gap });
      this.#waiting.delete(id);
      due.push(unsent);
    }
    return due.length > 0 ? due : this.#delayed.splice(0, KEYS_PER_SEND);
  }

  /** Until a new key arrives or a waiting one is due. */
  async #idle(signal: AbortSignal): Promise<void> {
    const now = performance.now();
    let next = Infinity;
    for (const [id, unsent] of this.#waiting) next = Math.min(next, this.#dueAt(id, unsent));
    for (const id of this.#resting.keys())
      if (this.#restsUntil(id) <= now && !this.#waiting.has(id)) this.#resting.delete(id);
    const seen = this.#tickets;
    await this.#monitor.until(() => this.#tickets > seen, {
      signal,
      ms: next === Infinity ? undefined : Math.max(next - now, 0),
    });
  }
}
