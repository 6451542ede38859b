export const START = Date.parse('2030-01-01T12:00:00Z');

/** Virtual time, in epoch milliseconds. Tasks due at the same moment run in the order they were set. */
export class Clock {
  now = START;
  readonly #tasks: { at: number; run: () => void }[] = [];
  #state: number;

  /** The seed decides every delay that varies. */
  constructor(seed: number) {
    this.#state = seed;
  }

  get nextTaskAt(): number {
    return this.#tasks[0]?.at ?? Infinity;
  }

  /** A whole number of milliseconds from 1 to `most`. */
  upTo(most: number): number {
    this.#state = (Math.imul(this.#state, 1664525) + 1013904223) >>> 0;
    return 1 + Math.floor((this.#state / 2 ** 32) * most);
  }

  after(ms: number, run: () => void): void {
    const at = this.now + ms;
    this.#tasks.splice(this.#tasks.findLastIndex((task) => task.at <= at) + 1, 0, { at, run });
  }

  advanceTo(time: number): void {
    while (this.nextTaskAt <= time) {
      const task = this.#tasks.shift()!;
      this.now = task.at;
      task.run();
    }
    this.now = Math.max(this.now, time);
  }
}
