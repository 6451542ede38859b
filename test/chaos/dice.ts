import { createHash } from 'node:crypto';

/** Seeded choices. Each name has a sequence of its own, so timing cannot change who gets which. */
export class Dice {
  readonly #prefix: string;
  #rolls = 0;

  constructor(seed: number, name: string) {
    this.#prefix = `${seed}/${name}/`;
  }

  /** A whole number from 0 to `limit - 1`. */
  below(limit: number): number {
    return createHash('sha256').update(`${this.#prefix}${this.#rolls++}`).digest().readUInt32BE() % limit;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)]!;
  }

  shuffled<T>(items: readonly T[]): T[] {
    const left = [...items];
    return items.flatMap(() => left.splice(this.below(left.length), 1));
  }
}
