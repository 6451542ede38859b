import { member } from '../access.ts';
import { equal } from '../compare.ts';
import { fail, Fault } from '../error.ts';
import { dictionaryOf, entriesOf, isList, toKey, type List, type Value } from '../value.ts';
import { itemType } from './closures.ts';
import { define, shallow, variadic, type BuiltinContext } from './signature.ts';

export const flatten = (items: List): List =>
  items.flatMap((item) => (isList(item) ? flatten(item) : [item]));

/** Nil where indexing would fail. An empty array thereby becomes a nil gap, which `??` can guard. */
function get(target: Value, key: Value, { gaps, meter }: BuiltinContext): Value {
  if (isList(target)) gaps.guard(target);
  let value: Value = null;
  try {
    value = member(target, key);
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    meter.spend(100);
  }
  gaps.meet(value, 'the item asked for');
  return value;
}

export const collections = {
  len: shallow(
    define(['array|map|string'], 'int', ([value], { gaps, meter }) => {
      gaps.guard(value);
      if (typeof value === 'string') return BigInt(Buffer.byteLength(value));
      if (isList(value)) return BigInt(value.length);
      const { length } = entriesOf(value);
      meter.spend(length);
      return BigInt(length);
    }),
  ),
  get: shallow(define(['any', 'any'], 'any', ([target, key], context) => get(target, key, context))),
  first: shallow(define(['array'], itemType, ([items], context) => get(items, 0n, context))),
  last: shallow(define(['array'], itemType, ([items], context) => get(items, -1n, context))),
  take: define(
    ['array', 'int'],
    (args) => ({ kind: 'array', item: itemType(args) }),
    ([items, count]) => (count < 0n ? fail(`cannot take ${count} items`) : items.slice(0, Number(count))),
  ),
  reverse: define(['array'], 'array', ([items]) => items.toReversed()),
  concat: variadic('array', 'array', (lists) => lists.flatMap((items) => items)),
  flatten: define(['array'], 'array', ([items]) => flatten(items)),
  uniq: define(['array'], 'array', ([items], { meter }) => {
    const kept: Value[] = [];
    for (const item of items) {
      const repeats = (earlier: Value) => {
        meter.weigh(item);
        meter.weigh(earlier);
        return equal(earlier, item);
      };
      if (!kept.some(repeats)) kept.push(item);
    }
    return kept;
  }),
  keys: define(['map'], 'array', ([map]) => entriesOf(map).map(([key]) => key)),
  values: define(['map'], 'array', ([map]) => entriesOf(map).map(([, value]) => value)),
  toPairs: define(['map'], 'array', ([map]) => entriesOf(map)),
  fromPairs: define(['array'], 'map', ([pairs]) =>
    dictionaryOf(
      pairs.map((pair) =>
        isList(pair) && pair.length === 2
          ? [toKey(pair[0] ?? null), pair[1] ?? null]
          : fail('a pair is an array of two items'),
      ),
    ),
  ),
};
