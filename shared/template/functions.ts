import { member, slice } from '../analysis/expr/access.ts';
import { functions as ofExpr } from '../analysis/expr/builtins/index.ts';
import { checkArguments } from '../analysis/expr/builtins/signature.ts';
import { formatTime } from '../analysis/expr/clock.ts';
import { equal, order } from '../analysis/expr/compare.ts';
import { fail } from '../analysis/expr/error.ts';
import { checkPattern, checkSize } from '../analysis/expr/limits.ts';
import { print, printJson } from '../analysis/expr/print.ts';
import {
  entriesOf,
  isDictionary,
  isList,
  isTime,
  kindOf,
  lookUp,
  type Value,
  wrap,
} from '../analysis/expr/value.ts';
import {
  isEmpty,
  sortedEntries,
  taking,
  takingAll,
  type TemplateContext,
  type TemplateFunction,
  withoutWalking,
} from './conversions.ts';
import { textFunctions } from './text.ts';

// Go's own functions, and the part of Sprig that messages use. They share values and limits with conditions.

function callExpr(name: string, values: Value[], context: TemplateContext): Value {
  const builtin = ofExpr.get(name) ?? fail(`cannot call ${name}`);
  checkArguments(name, builtin, values.map(kindOf));
  return builtin.run(values, context);
}

/** What `.time` holds, for `call`. */
export const TIME_FUNCTIONS = { Now: 'now', Parse: 'date' };

const comparing = (holds: (sign: number) => boolean) =>
  taking(['any', 'any'], (a, b) =>
    holds(order(a, b) ?? fail(`cannot compare ${kindOf(a)} with ${kindOf(b)}`)),
  );
const ofInts = (combine: (a: bigint, b: bigint) => bigint) =>
  takingAll('int', 1, (values) => values.reduce((a, b) => wrap(combine(a, b))));
const ofFloats = (combine: (a: number, b: number) => number) =>
  takingAll('float', 1, (values) => values.reduce((a, b) => combine(a, b)));
const divisor = (value: bigint) => value || fail('division by zero');

function length(value: Value): number {
  if (isDictionary(value)) return entriesOf(value).length;
  if (typeof value === 'string') return Buffer.byteLength(value);
  return value === null ? 0 : isList(value) ? value.length : fail(`${kindOf(value)} has no length`);
}

const compactJson = (value: Value): string =>
  printJson(value).replace(/("(?:[^"\\]|\\.)*")|\s+/g, (_, text?: string) => text ?? '');

function timeIn(value: Value, now: Date): Date {
  if (isTime(value)) return value;
  return typeof value === 'bigint' ? new Date(Number(value) * 1000) : now;
}

function date(layout: string, time: Value, { meter, now }: TemplateContext): string {
  checkPattern(layout);
  meter.spend(20 * layout.length);
  return formatTime(timeIn(time, now), layout);
}

const looking = {
  not: taking(['any'], isEmpty),
  empty: taking(['any'], isEmpty),
  len: taking(['any'], (value) => BigInt(length(value))),
  index: takingAll('any', 1, (values) =>
    values.reduce((target, key) => (target === null ? null : member(target, key))),
  ),
  default: takingAll('any', 1, ([fallback = null, value = null]) => (isEmpty(value) ? fallback : value)),
  coalesce: takingAll('any', 0, (values) => values.find((value) => !isEmpty(value)) ?? null),
  ternary: taking(['any', 'any', 'any'], (yes, no, test) => (isEmpty(test) ? no : yes)),
  get: taking(['map', 'text'], (map, key) => lookUp(map, key) ?? ''),
  hasKey: taking(['map', 'text'], (map, key) => lookUp(map, key) !== undefined),
  dig: takingAll('any', 3, (values) => {
    const step = (target: Value, key: Value) => (isDictionary(target) ? (lookUp(target, key) ?? null) : null);
    return values.slice(0, -2).reduce(step, values.at(-1) ?? null) ?? values.at(-2) ?? null;
  }),
  first: taking(['list'], (items) => items[0] ?? null),
  last: taking(['list'], (items) => items.at(-1) ?? null),
};

const walking = {
  eq: takingAll('any', 2, ([first = null, ...others]) => others.some((other) => equal(first, other))),
  ne: taking(['any', 'any'], (a, b) => !equal(a, b)),
  lt: comparing((sign) => sign < 0),
  le: comparing((sign) => sign <= 0),
  gt: comparing((sign) => sign > 0),
  ge: comparing((sign) => sign >= 0),
  slice: takingAll('any', 1, ([target = null, from, to]) => slice(target, from, to)),
  call: takingAll('any', 1, ([name, ...values], context) =>
    callExpr(Object.values(TIME_FUNCTIONS).find((each) => each === name) ?? 'that', values, context),
  ),
  fail: taking(['text'], (message) => fail(message)),

  int: taking(['int'], (value) => value),
  int64: taking(['int'], (value) => value),
  atoi: taking(['int'], (value) => value),
  float64: taking(['float'], (value) => value),
  add: ofInts((a, b) => a + b),
  add1: taking(['int'], (value) => wrap(value + 1n)),
  sub: ofInts((a, b) => a - b),
  mul: ofInts((a, b) => a * b),
  div: ofInts((a, b) => a / divisor(b)),
  mod: ofInts((a, b) => a % divisor(b)),
  max: ofInts((a, b) => (a > b ? a : b)),
  min: ofInts((a, b) => (a < b ? a : b)),
  addf: ofFloats((a, b) => a + b),
  subf: ofFloats((a, b) => a - b),
  mulf: ofFloats((a, b) => a * b),
  divf: ofFloats((a, b) => a / b),
  floor: taking(['float'], Math.floor),
  ceil: taking(['float'], Math.ceil),
  round: taking(['float', 'float'], (value, digits) => Math.round(value * 10 ** digits) / 10 ** digits),

  list: takingAll('any', 0, (items) => items),
  rest: taking(['list'], (items) => items.slice(1)),
  initial: taking(['list'], (items) => items.slice(0, -1)),
  reverse: taking(['list'], (items) => items.toReversed()),
  append: taking(['list', 'any'], (items, item) => [...items, item]),
  prepend: taking(['list', 'any'], (items, item) => [item, ...items]),
  concat: takingAll('list', 0, (lists) => lists.flat()),
  compact: taking(['list'], (items) => items.filter((item) => !isEmpty(item))),
  uniq: taking(['list'], (items) => [...new Map(items.map((item) => [printJson(item), item])).values()]),
  has: taking(['any', 'list'], (item, items) => items.some((each) => equal(each, item))),
  sortAlpha: taking(['list'], (items) => items.map(print).sort()),
  until: taking(['int'], (count) => {
    checkSize(count);
    return Array.from({ length: Number(count) }, (_, index) => BigInt(index));
  }),
  dict: takingAll('any', 0, (values) =>
    Object.fromEntries(
      values.flatMap((key, index) => (index % 2 ? [] : [[print(key), values[index + 1] ?? '']])),
    ),
  ),
  keys: takingAll('map', 0, (maps) => maps.flatMap((map) => sortedEntries(map).map(([key]) => key))),
  values: taking(['map'], (map) => sortedEntries(map).map(([, value]) => value)),

  toJson: taking(['any'], compactJson),
  toRawJson: taking(['any'], (value) =>
    compactJson(value).replace(/\\(?:u00(3c|3e|26)|.)/g, (whole, hex?: string) =>
      hex ? String.fromCharCode(parseInt(hex, 16)) : whole,
    ),
  ),
  toPrettyJson: taking(['any'], (value) => printJson(value)),
  fromJson: taking(['text'], (text, context) => callExpr('fromJSON', [text], context)),

  now: taking([], ({ now }) => now),
  date: taking(['text', 'any'], date),
  toDate: taking(['text', 'text'], (layout, text, context) => callExpr('date', [text, layout], context)),
  unixEpoch: taking(['any'], (time, { now }) => String(Math.floor(timeIn(time, now).getTime() / 1000))),
};

export const templateFunctions: ReadonlyMap<string, TemplateFunction> = new Map([
  ...Object.entries(looking).map(([name, fn]) => [name, withoutWalking(fn)] as const),
  ...Object.entries({ ...walking, ...textFunctions }),
]);
