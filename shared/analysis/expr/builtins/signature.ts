import { fail } from '../error.ts';
import type { Gaps } from '../gaps.ts';
import type { Meter } from '../limits.ts';
import type { Dictionary, Duration, ValueKind, List, Value } from '../value.ts';

/** What is known of a value before the expression runs. `item` is the type of an array's items. */
export interface Type {
  readonly kind: ValueKind | 'any';
  readonly item?: Type;
}

export interface BuiltinContext {
  /** The variable `result`, or nil. */
  readonly result: Value;
  readonly now: Date;
  readonly meter: Meter;
  readonly gaps: Gaps;
}

export type Closure = (item: Value, index: number, accumulator?: Value) => Value;

interface Parameters {
  any: Value;
  int: bigint;
  number: number | bigint;
  'number|string': number | bigint | string;
  'number|array': number | bigint | List;
  string: string;
  'array|map|string': List | Dictionary | string;
  array: List;
  map: Dictionary;
  time: Date;
  duration: Duration;
  'time|duration': Date | Duration;
  /** Gives a bool. */
  predicate: Closure;
  closure: Closure;
}

/** A trailing `?` makes a parameter optional. */
type Parameter = keyof Parameters | `${keyof Parameters}?`;
type Argument<P> = P extends `${infer Name extends keyof Parameters}?`
  ? Parameters[Name] | undefined
  : Parameters[P & keyof Parameters];
type Returns = Type['kind'] | ((args: readonly Type[]) => Type);

export interface Builtin {
  readonly parameters: readonly Parameter[];
  /** Whether the last parameter repeats. */
  readonly variadic?: boolean;
  /** Whether it leaves the contents of its arguments alone, and so does not pay for them. */
  readonly shallow?: boolean;
  readonly returns: Returns;
  /** Callers go through `checkArguments` first. */
  run(args: readonly unknown[], context: BuiltinContext): Value;
}

export function define<const P extends readonly Parameter[]>(
  parameters: P,
  returns: Returns,
  run: (args: { readonly [I in keyof P]: Argument<P[I]> }, context: BuiltinContext) => Value,
): Builtin {
  return { parameters, returns, run };
}

export function variadic<P extends keyof Parameters>(
  parameter: P,
  returns: Returns,
  run: (args: readonly Parameters[P][], context: BuiltinContext) => Value,
): Builtin {
  return { parameters: [parameter], variadic: true, returns, run };
}

export const shallow = (builtin: Builtin): Builtin => ({ ...builtin, shallow: true });

export function takesClosure({ parameters }: Builtin, index: number): boolean {
  return /^(?:closure|predicate)/.test(parameters[index] ?? '');
}

/** Used on types before the run, and again on values for those that were `any`. */
export function checkArguments(name: string, builtin: Builtin, kinds: readonly Type['kind'][]): void {
  const { parameters } = builtin;
  const least = parameters.filter((parameter) => !parameter.endsWith('?')).length;
  const most = builtin.variadic ? Infinity : parameters.length;
  if (kinds.length < least || kinds.length > most) {
    const range = least === most ? least : builtin.variadic ? `${least} or more` : `${least} to ${most}`;
    fail(`${name} takes ${range} argument${most === 1 ? '' : 's'}, not ${kinds.length}`);
  }
  kinds.forEach((kind, index) => {
    const wanted = (parameters[Math.min(index, parameters.length - 1)] ?? 'any').replace('?', '');
    if (kind === 'any' || wanted === 'any' || wanted === 'closure') return;
    const accepted = wanted.replace('number', 'int|float').replace('predicate', 'bool').split('|');
    if (!accepted.includes(kind))
      fail(`argument ${index + 1} of ${name} must be ${accepted.join(' or ')}, not ${kind}`);
  });
}
