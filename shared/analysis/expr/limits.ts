import { fail } from './error.ts';
import { entriesOf, isDictionary, isList, isTime, type Value } from './value.ts';

export const limits = {
  /** Characters in an expression. */
  source: 8192,
  /** Nesting of an expression, and of a value that is compared, printed or passed to a function. */
  depth: 128,
  /** Steps in one evaluation: about one for each operation, item or 16 characters, and 100 for a time. */
  work: 2_000_000,
  /** Items in an array, or characters in a string, that an expression builds. */
  size: 1_000_000,
  /** Characters in a regular expression, a date, a date layout or a duration. */
  pattern: 1000,
} as const;

export function checkSize(size: number | bigint): void {
  if (size > limits.size) fail(`the value would have more than ${limits.size} items or characters`);
}

export function checkDepth(depth: number, at?: number): void {
  if (depth > limits.depth) fail(`nested more than ${limits.depth} deep`, at);
}

export function checkPattern(text: string): void {
  if (text.length > limits.pattern)
    fail(`a pattern, date or duration is limited to ${limits.pattern} characters`);
}

/** Counts work rather than time, so that an expression gets the same answer on a busy machine. */
export class Meter {
  #spent = 0;

  spend(steps: number): void {
    this.#spent += steps;
    if (this.#spent > limits.work) fail(`the expression needs more than ${limits.work} steps`);
  }

  /** Pays for finding `part` in `text`, which is quadratic at worst. */
  search(text: string, part: string): void {
    this.spend((text.length * part.length) / 256);
  }

  /** Pays for a walk over the whole value. After this, recursing into it is safe. */
  weigh(value: Value, depth = 0): void {
    checkDepth(depth);
    // Deep items cost more because `toJSON` indents them.
    this.spend(1 + depth / 8 + (typeof value === 'string' ? value.length / 16 : 0));
    if (isTime(value)) this.spend(100);
    else if (isList(value)) for (const item of value) this.weigh(item, depth + 1);
    else if (isDictionary(value)) for (const part of entriesOf(value).flat()) this.weigh(part, depth + 1);
  }
}
