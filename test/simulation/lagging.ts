import type { Clock } from './model/clock.ts';

/** What a proxy believes: each state of the cluster, in order, up to `lagMs` after it came about. */
export class Lagging<T> {
  /** The one believed now, and then those on their way. */
  readonly states: T[];
  readonly #clock: Clock;
  readonly #lagMs: number;
  #lastDueAt = 0;

  constructor(clock: Clock, lagMs: number, first: T) {
    this.#clock = clock;
    this.#lagMs = lagMs;
    this.states = [first];
  }

  get believed(): T {
    return this.states[0]!;
  }

  tell(state: T): void {
    if (JSON.stringify(state) === JSON.stringify(this.states.at(-1))) return;
    const { now } = this.#clock;
    this.states.push(state);
    this.#lastDueAt = Math.max(this.#lastDueAt, now + this.#clock.upTo(this.#lagMs));
    this.#clock.after(this.#lastDueAt - now, () => this.states.shift());
  }
}
