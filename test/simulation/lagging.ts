import type { Clock } from './model/clock.ts';

/** What a proxy believes: each state of the cluster, in order, up to `lagMs` after it came about. */
export class Lagging<T> {
  readonly #clock: Clock;
  readonly #lagMs: number;
  #told: { state: T; dueAt: number }[];
  #latest: string;

  constructor(clock: Clock, lagMs: number, first: T) {
    this.#clock = clock;
    this.#lagMs = lagMs;
    this.#told = [{ state: first, dueAt: 0 }];
    this.#latest = JSON.stringify(first);
  }

  /** The one believed now, and then those on their way. */
  get states(): T[] {
    this.#told = this.#told.slice(this.#told.findLastIndex(({ dueAt }) => dueAt <= this.#clock.now));
    return this.#told.map(({ state }) => state);
  }

  get believed(): T {
    return this.states[0]!;
  }

  get latest(): T {
    return this.#told.at(-1)!.state;
  }

  tell(state: T): void {
    const text = JSON.stringify(state);
    if (text === this.#latest) return;
    this.#latest = text;
    const dueAt = Math.max(this.#told.at(-1)!.dueAt, this.#clock.now + this.#clock.upTo(this.#lagMs));
    this.#told.push({ state, dueAt });
  }

  catchUp(): void {
    this.#told = [{ state: this.latest, dueAt: 0 }];
  }
}
