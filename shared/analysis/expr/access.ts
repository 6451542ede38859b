import { fail, quote } from './error.ts';
import { Groups, isDictionary, isList, isNumber, kindOf, lookUp, toInt, type Value } from './value.ts';

/** `target[key]`. An absent map key is nil, and an index out of range is an error. Strings are indexed by byte. */
export function member(target: Value, key: Value): Value {
  if (isDictionary(target)) return lookUp(target, key) ?? (target instanceof Groups ? [] : null);
  if (!isNumber(key) || !(isList(target) || typeof target === 'string')) {
    fail(
      `cannot read ${typeof key === 'string' ? quote(key) : `an index of type ${kindOf(key)}`} from ${kindOf(target)}`,
    );
  }
  const items = isList(target) ? target : Buffer.from(target);
  const index = toInt(key);
  const item = items.at(Number(index));
  if (item === undefined) fail(`index ${index} is out of range: the length is ${items.length}`);
  return isList(target) ? item : BigInt(Number(item));
}

/** `target[from:to]`. Bounds count from the end when negative, and are clamped. */
export function slice(target: Value, from: Value | undefined, to: Value | undefined): Value {
  const [start, end] = [from, to].map((bound) => {
    if (bound === undefined) return undefined;
    return isNumber(bound) ? Number(toInt(bound)) : fail(`cannot slice at ${kindOf(bound)}`);
  });
  if (isList(target)) return target.slice(start, end);
  if (typeof target === 'string') return Buffer.from(target).subarray(start, end).toString();
  return fail(`cannot slice ${kindOf(target)}`);
}
