import type { BuiltinContext } from '../analysis/expr/builtins/signature.ts';
import { sortOrder } from '../analysis/expr/compare.ts';
import { fail } from '../analysis/expr/error.ts';
import { print } from '../analysis/expr/print.ts';
import {
  type Dictionary,
  entriesOf,
  isDictionary,
  isList,
  kindOf,
  type List,
  toInt,
  type Value,
} from '../analysis/expr/value.ts';

export type TemplateContext = BuiltinContext;

export function isEmpty(value: Value): boolean {
  if (isList(value)) return value.length === 0;
  return isDictionary(value) ? entriesOf(value).length === 0 : !value;
}

export const sortedEntries = (map: Dictionary): [Value, Value][] =>
  entriesOf(map).sort(([a], [b]) => sortOrder(a, b));

/** As in Sprig, what is no number counts as 0. */
const float = (value: Value): number => (typeof value === 'object' ? 0 : Number(value) || 0);
const wrong = (wanted: string, value: Value) => fail(`expected ${wanted}, got ${kindOf(value)}`);

/** How an argument becomes what a function takes. */
const CONVERSIONS = {
  any: (value: Value): Value => value,
  /** An absent field reads as empty. */
  text: (value: Value): string => (value === null ? '' : print(value)),
  int: (value: Value): bigint => (typeof value === 'bigint' ? value : toInt(float(value))),
  float,
  list: (value: Value): List => (isList(value) ? value : value === null ? [] : wrong('a list', value)),
  map: (value: Value): Dictionary =>
    isDictionary(value) ? value : value === null ? {} : wrong('a map', value),
};

type Conversion = keyof typeof CONVERSIONS;
type Converted<C extends Conversion> = ReturnType<(typeof CONVERSIONS)[C]>;

export interface TemplateFunction {
  /** How many arguments it needs. */
  least: number;
  /** It does not walk its arguments, so their size costs nothing. */
  isShallow?: boolean;
  run(values: Value[], context: TemplateContext): Value;
}

/** A function of exactly these arguments. */
export const taking = <const P extends Conversion[]>(
  parameters: P,
  run: (...values: [...{ [N in keyof P]: Converted<P[N]> }, TemplateContext]) => Value,
): TemplateFunction => ({
  least: parameters.length,
  run(values, context) {
    if (values.length > parameters.length)
      fail(`expected ${parameters.length} arguments, got ${values.length}`);
    const converted = parameters.map((name, index) => CONVERSIONS[name](values[index] ?? null));
    return run(...([...converted, context] as Parameters<typeof run>));
  },
});

/** A function of any number of arguments. */
export const takingAll = <C extends Conversion>(
  parameter: C,
  least: number,
  run: (values: Converted<C>[], context: TemplateContext) => Value,
): TemplateFunction => ({
  least,
  run: (values, context) =>
    run(
      values.map((value) => CONVERSIONS[parameter](value) as Converted<C>),
      context,
    ),
});

export const withoutWalking = (fn: TemplateFunction): TemplateFunction => ({ ...fn, isShallow: true });
