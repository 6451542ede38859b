import { order, sortOrder } from '../compare.ts';
import { fail, quote } from '../error.ts';
import { isNumber, kindOf, toInt, wrap, type List } from '../value.ts';
import { flatten } from './collections.ts';
import { define, variadic, type BuiltinContext, type Type } from './signature.ts';

function numbersIn(items: List, { gaps }: BuiltinContext): (number | bigint)[] {
  return flatten(items).map((item) => {
    // A NaN can drop out of `max` or `median` without a trace.
    gaps.meet(item, 'an item');
    return isNumber(item) ? item : fail(`expected numbers, found ${kindOf(item)}`);
  });
}

function parseInteger(text: string): bigint {
  const int = /^[+-]?0*\d{1,19}$/.test(text) ? BigInt(text) : undefined;
  return int !== undefined && int === wrap(int) ? int : fail(`${quote(text)} is not an int`);
}

function parseDecimal(text: string): number {
  if (/^nan$/i.test(text)) return NaN;
  if (/^[+-]?inf(?:inity)?$/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  const float = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i.test(text) ? Number(text) : NaN;
  return Number.isFinite(float) ? float : fail(`${quote(text)} is not a float`);
}

const firstType = ([first]: readonly Type[]): Type => first ?? { kind: 'any' };
const rounding = (round: (float: number) => number) => define(['number'], 'float', ([x]) => round(Number(x)));
const bitwise = (run: (a: bigint, b: bigint) => bigint) =>
  define(['int', 'int'], 'int', ([a, b]) => wrap(run(a, b)));
const shifting = (run: (int: bigint, places: bigint) => bigint) =>
  bitwise((int, places) =>
    places < 0n ? fail(`cannot shift by ${places}`) : run(int, places > 64n ? 64n : places),
  );

const extreme = (sign: 1 | -1) =>
  variadic(
    'number|array',
    (args) =>
      args.every(({ kind }) => kind === 'int' || kind === 'float') ? firstType(args) : { kind: 'any' },
    (args, context) => {
      const found = numbersIn(args, context);
      return found.length > 0
        ? found.reduce((best, x) => (sign * (order(x, best) ?? 0) > 0 ? x : best))
        : null;
    },
  );

const average = (run: (floats: number[]) => number) =>
  variadic('number|array', 'float', (args, context) => {
    const floats = numbersIn(args, context).map(Number);
    return floats.length > 0 ? run(floats) : 0;
  });

const mean = (floats: number[]) => floats.reduce((total, float) => total + float) / floats.length;

export const numbers = {
  int: define(['number|string'], 'int', ([x]) => (typeof x === 'string' ? parseInteger(x) : toInt(x))),
  float: define(['number|string'], 'float', ([x]) => (typeof x === 'string' ? parseDecimal(x) : Number(x))),
  abs: define(['number'], firstType, ([x]) => (x >= 0 ? x : typeof x === 'bigint' ? wrap(-x) : -x)),
  ceil: rounding(Math.ceil),
  floor: rounding(Math.floor),
  round: rounding((float) => Math.sign(float) * Math.round(Math.abs(float))),
  max: extreme(1),
  min: extreme(-1),
  mean: average(mean),
  median: average((floats) =>
    mean(floats.sort(sortOrder).slice((floats.length - 1) >> 1, (floats.length >> 1) + 1)),
  ),
  bitand: bitwise((a, b) => a & b),
  bitor: bitwise((a, b) => a | b),
  bitxor: bitwise((a, b) => a ^ b),
  bitnand: bitwise((a, b) => a & ~b),
  bitnot: define(['int'], 'int', ([int]) => ~int),
  bitshl: shifting((int, places) => int << places),
  bitshr: shifting((int, places) => int >> places),
  bitushr: shifting((int, places) => BigInt.asUintN(64, int) >> places),
};
