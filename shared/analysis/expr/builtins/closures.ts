import { sortOrder } from '../compare.ts';
import { fail } from '../error.ts';
import { binary } from '../operators.ts';
import { Groups, isNumber, kindOf, toBool, toKey, type List, type Value } from '../value.ts';
import { define, shallow, type Builtin, type Closure, type BuiltinContext, type Type } from './signature.ts';

type Test = (item: Value, index: number) => boolean;
const itself: Closure = (item) => item;

const searching = (returns: Builtin['returns'], run: (items: List, test: Test) => Value) =>
  shallow(
    define(['array', 'predicate'], returns, ([items, test]) =>
      run(items, (item, i) => toBool(test(item, i))),
    ),
  );

const position = (index: number) => (index < 0 ? null : BigInt(index));

export const itemType = ([list]: readonly Type[]): Type => list?.item ?? { kind: 'any' };

function sortBy(items: List, keyOf: Closure, direction: string, { meter }: BuiltinContext): List {
  if (direction !== 'asc' && direction !== 'desc') fail('the order must be "asc" or "desc"');
  const keyed = items.map((item, index) => ({ item, key: keyOf(item, index) }));
  keyed.sort((a, b) => {
    meter.weigh(a.key);
    meter.weigh(b.key);
    return direction === 'asc' ? sortOrder(a.key, b.key) : sortOrder(b.key, a.key);
  });
  return keyed.map(({ item }) => item);
}

export const closures = {
  all: searching('bool', (items, test) => items.every(test)),
  any: searching('bool', (items, test) => items.some(test)),
  none: searching('bool', (items, test) => !items.some(test)),
  one: searching('bool', (items, test) => items.filter(test).length === 1),
  filter: searching(
    (args) => ({ kind: 'array', item: itemType(args) }),
    (items, test) => items.filter(test),
  ),
  find: searching(itemType, (items, test) => items.find(test) ?? null),
  findLast: searching(itemType, (items, test) => items.findLast(test) ?? null),
  findIndex: searching('int', (items, test) => position(items.findIndex(test))),
  findLastIndex: searching('int', (items, test) => position(items.findLastIndex(test))),
  count: define(['array', 'predicate?'], 'int', ([items, test = itself]) =>
    BigInt(items.filter((item, index) => toBool(test(item, index))).length),
  ),
  map: shallow(
    define(['array', 'closure'], 'array', ([items, change]) => items.map((item, i) => change(item, i))),
  ),
  sum: define(['array', 'closure?'], 'any', ([items, amountOf = itself], { meter }) =>
    items.reduce<Value>((total, item, index) => {
      const amount = amountOf(item, index);
      return isNumber(amount)
        ? (binary['+'](total, amount, meter) ?? null)
        : fail(`cannot sum ${kindOf(amount)}`);
    }, 0n),
  ),
  reduce: shallow(
    define(['array', 'closure', 'any?'], 'any', ([items, step, initial]) => {
      const next = (accumulator: Value, item: Value, index: number) => step(item, index, accumulator);
      if (initial !== undefined) return items.reduce(next, initial);
      return items.length > 0
        ? items.reduce(next)
        : fail('cannot reduce an empty array without an initial value');
    }),
  ),
  groupBy: shallow(
    define(['array', 'closure'], 'map', ([items, keyOf], { meter }) => {
      const groups = new Groups();
      items.forEach((item, index) => {
        const key = toKey(keyOf(item, index));
        meter.weigh(key);
        const group = groups.get(key) ?? [];
        group.push(item);
        groups.set(key, group);
      });
      return groups;
    }),
  ),
  sort: define(['array', 'string?'], 'array', ([items, direction = 'asc'], context) =>
    sortBy(items, itself, direction, context),
  ),
  sortBy: define(['array', 'closure', 'string?'], 'array', ([items, keyOf, direction = 'asc'], context) =>
    sortBy(items, keyOf, direction, context),
  ),
};
