import { RE2JS, RE2JSException } from 're2js';
import { shift, between } from './clock.ts';
import { equal, order } from './compare.ts';
import { fail } from './error.ts';
import { checkPattern, checkSize, type Meter } from './limits.ts';
import type { BinaryOperator, UnaryOperator } from './syntax.ts';
import { Duration, isDictionary, isList, isNumber, isTime, lookUp, wrap, type Value } from './value.ts';

/** Undefined when the operator is not defined on these kinds. The type checker relies on that. */
type Operation = (a: Value, b: Value, meter: Meter) => Value | undefined;
export type EagerOperator = Exclude<BinaryOperator, '&&' | '||' | '??'>;

export const unary: Record<UnaryOperator, (a: Value) => Value | undefined> = {
  '!': (a) => (typeof a === 'boolean' ? !a : undefined),
  '+': (a) => (isNumber(a) || a instanceof Duration ? a : undefined),
  '-': (a) => {
    if (a instanceof Duration) return new Duration(-a.nanoseconds);
    return typeof a === 'bigint' ? wrap(-a) : typeof a === 'number' ? -a : undefined;
  },
};

const ints =
  (run: (a: bigint, b: bigint) => Value): Operation =>
  (a, b) =>
    typeof a === 'bigint' && typeof b === 'bigint' ? run(a, b) : undefined;

const floats =
  (run: (a: number, b: number) => Value): Operation =>
  (a, b) =>
    isNumber(a) && isNumber(b) ? run(Number(a), Number(b)) : undefined;

const strings =
  (run: (a: string, b: string, meter: Meter) => Value): Operation =>
  (a, b, meter) =>
    typeof a === 'string' && typeof b === 'string' ? run(a, b, meter) : undefined;

const durations =
  (run: (a: bigint, b: bigint) => bigint): Operation =>
  (a, b) =>
    a instanceof Duration && b instanceof Duration
      ? new Duration(run(a.nanoseconds, b.nanoseconds))
      : undefined;

const ordering =
  (holds: (sign: number) => boolean): Operation =>
  (a, b) => {
    const sign = order(a, b);
    return sign === undefined ? undefined : holds(sign);
  };

const firstOf =
  (...operations: Operation[]): Operation =>
  (a, b, meter) =>
    operations.reduce<Value | undefined>((result, next) => result ?? next(a, b, meter), undefined);

const multiplyNumbers = firstOf(
  ints((a, b) => wrap(a * b)),
  floats((a, b) => a * b),
);

export const binary: Record<EagerOperator, Operation> = {
  '==': equal,
  '!=': (a, b) => !equal(a, b),
  '<': ordering((sign) => sign < 0),
  '<=': ordering((sign) => sign <= 0),
  '>': ordering((sign) => sign > 0),
  '>=': ordering((sign) => sign >= 0),
  '+': firstOf(
    ints((a, b) => wrap(a + b)),
    floats((a, b) => a + b),
    strings((a, b) => a + b),
    durations((a, b) => a + b),
    (a, b) => (isTime(a) && b instanceof Duration ? shift(a, b.nanoseconds) : undefined),
    (a, b) => (a instanceof Duration && isTime(b) ? shift(b, a.nanoseconds) : undefined),
  ),
  '-': firstOf(
    ints((a, b) => wrap(a - b)),
    floats((a, b) => a - b),
    durations((a, b) => a - b),
    (a, b) => (isTime(a) && b instanceof Duration ? shift(a, -b.nanoseconds) : undefined),
    (a, b) => (isTime(a) && isTime(b) ? between(b, a) : undefined),
  ),
  '*': (a, b, meter) => {
    const bare = (value: Value) => (value instanceof Duration ? value.nanoseconds : value);
    const product = multiplyNumbers(bare(a), bare(b), meter);
    const scaled = a instanceof Duration || b instanceof Duration;
    return scaled && typeof product === 'bigint' ? new Duration(product) : product;
  },
  '/': floats((a, b) => a / b),
  '%': ints((a, b) => (b === 0n ? fail('integer division by zero') : a % b)),
  // JavaScript answers NaN in these two cases, and IEEE 754 answers 1.
  '**': floats((a, b) => (a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : a ** b)),
  '..': ints((from, to) => {
    checkSize(to - from + 1n);
    return Array.from({ length: Number(to - from + 1n) }, (_, i) => from + BigInt(i));
  }),
  in: (a, b) => {
    if (isList(b)) return b.some((item) => equal(item, a));
    if (isDictionary(b)) return lookUp(b, a) !== undefined;
    return b === null ? false : undefined;
  },
  contains: strings((text, part, meter) => {
    meter.search(text, part);
    return text.includes(part);
  }),
  startsWith: strings((a, b) => a.startsWith(b)),
  endsWith: strings((a, b) => a.endsWith(b)),
  matches: strings((text, source, meter) => {
    const pattern = compilePattern(source, meter);
    meter.spend((pattern.programSize() * text.length) / 16);
    return pattern.test(text);
  }),
};

/** Kept for one evaluation, so that a closure compiles its pattern once and the cost does not depend on history. */
const compiled = new WeakMap<Meter, Map<string, RE2JS>>();

export function compilePattern(source: string, meter: Meter): RE2JS {
  const patterns = compiled.get(meter) ?? new Map<string, RE2JS>();
  const known = patterns.get(source);
  if (known) return known;
  checkPattern(source);
  try {
    const pattern = RE2JS.compile(source);
    meter.spend(1000 + 50 * (source.length + pattern.programSize()));
    compiled.set(meter, patterns.set(source, pattern));
    return pattern;
  } catch (error) {
    if (error instanceof RE2JSException) fail(error.message);
    throw error;
  }
}
