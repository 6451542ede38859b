import { fail } from './error.ts';
import { Duration, entriesOf, isDictionary, isList, isNumber, isTime, kindOf, type Value } from './value.ts';

/** Negative, zero or positive; NaN when a side is NaN; undefined for kinds that have no order. */
export function order(a: Value, b: Value): number | undefined {
  if (typeof a === 'bigint' && typeof b === 'bigint') return Number(a - b);
  if (isNumber(a) && isNumber(b)) return Number(a) === Number(b) ? 0 : Number(a) - Number(b);
  if (typeof a === 'string' && typeof b === 'string') return Buffer.compare(Buffer.from(a), Buffer.from(b));
  if (isTime(a) && isTime(b)) return a.getTime() - b.getTime();
  if (a instanceof Duration && b instanceof Duration) return Number(a.nanoseconds - b.nanoseconds);
  return undefined;
}

/** A total order for sorting, with NaN first. */
export function sortOrder(a: Value, b: Value): number {
  const sign = order(a, b) ?? fail(`cannot sort ${kindOf(a)} with ${kindOf(b)}`);
  return Number.isNaN(sign) ? Number(Number.isNaN(b)) - Number(Number.isNaN(a)) : sign;
}

export function equal(a: Value, b: Value): boolean {
  if (isList(a) && isList(b)) return a.length === b.length && a.every((item, i) => equal(item, b[i] ?? null));
  if (isDictionary(a) && isDictionary(b)) {
    const [ours, theirs] = [entriesOf(a), new Map(entriesOf(b))];
    return (
      ours.length === theirs.size &&
      ours.every(([key, value]) => theirs.has(key) && equal(value, theirs.get(key) ?? null))
    );
  }
  return a === b || (typeof a !== 'string' && order(a, b) === 0);
}
