/** One of the template's schedules. Its ticks can be lost or late, as Scheduler's can. */
export class LocalSchedule {
  readonly #fire: () => unknown;
  readonly #timer: NodeJS.Timeout;
  readonly #late = new Set<NodeJS.Timeout>();
  /** What is done in place of each of the next ticks. */
  readonly #fates: (() => void)[] = [];

  constructor(periodMs: number, fire: () => unknown) {
    this.#fire = fire;
    this.#timer = setInterval(() => this.tick(), periodMs);
  }

  /** Resolves when the tick should have come. */
  loseNext(): Promise<void> {
    return new Promise((resolve) => this.#fates.push(resolve));
  }

  /** Resolves when the tick comes at last. */
  async delayNext(ms: number): Promise<void> {
    await this.loseNext();
    await new Promise((resolve) => this.#late.add(setTimeout(resolve, ms)));
    this.#fire();
  }

  /** A tick, now. */
  tick(): void {
    (this.#fates.shift() ?? this.#fire)();
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#late.forEach(clearTimeout);
  }
}
