/** One of the template's schedules. Its ticks can be lost or late, as Scheduler's can. */
export class LocalSchedule {
  readonly #fire: () => unknown;
  readonly #timer: NodeJS.Timeout;
  readonly #late = new Set<NodeJS.Timeout>();
  /** What befalls each of the next ticks: how late it is, in milliseconds. A lost one is infinitely late. */
  readonly #fates: number[] = [];

  constructor(periodMs: number, fire: () => unknown) {
    this.#fire = fire;
    this.#timer = setInterval(() => this.tick(), periodMs);
  }

  loseNext(): void {
    this.#fates.push(Infinity);
  }

  delayNext(ms: number): void {
    this.#fates.push(ms);
  }

  /** A tick, now. */
  tick(): void {
    const ms = this.#fates.shift() ?? 0;
    if (ms === Infinity) return;
    const timer = setTimeout(() => this.#late.delete(timer) && this.#fire(), ms);
    this.#late.add(timer);
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#late.forEach(clearTimeout);
  }
}
