import { types } from 'node:util';
import { fail } from './error.ts';

/** `number` is Go's float64, `bigint` its int and `null` its nil, so parsed JSON is a value as it stands. */
export type Value = MapKey | Date | Duration | List | Dictionary;
export type MapKey = null | boolean | bigint | number | string;
export type List = readonly Value[];
/** A `Map` only from `groupBy`, or from `fromPairs` when some key is not a string. */
export type Dictionary = { readonly [key: string]: Value } | ReadonlyMap<MapKey, Value>;

/** What `groupBy` gives: a map in which an absent key reads as an empty array. */
export class Groups extends Map<MapKey, Value[]> {}

export class Duration {
  readonly nanoseconds: bigint;

  constructor(nanoseconds: bigint) {
    this.nanoseconds = wrap(nanoseconds);
  }
}

export type ValueKind = 'nil' | 'bool' | 'int' | 'float' | 'string' | 'time' | 'duration' | 'array' | 'map';

export function kindOf(value: Value): ValueKind {
  switch (typeof value) {
    case 'boolean':
      return 'bool';
    case 'bigint':
      return 'int';
    case 'number':
      return 'float';
    case 'string':
      return 'string';
    default:
      if (value === null) return 'nil';
      if (isList(value)) return 'array';
      if (isTime(value)) return 'time';
      return value instanceof Duration ? 'duration' : 'map';
  }
}

export const isList = (value: Value): value is List => Array.isArray(value);
export const isTime = (value: Value): value is Date => types.isDate(value);
export const isDictionary = (value: Value): value is Dictionary => kindOf(value) === 'map';
export const isNumber = (value: Value) => typeof value === 'number' || typeof value === 'bigint';
const isMap = (map: Dictionary): map is ReadonlyMap<MapKey, Value> => types.isMap(map);

export const wrap = (int: bigint): bigint => BigInt.asIntN(64, int);

/** Go's result for a float that does not fit depends on the processor, so here it is an error. */
export function toInt(number: number | bigint): bigint {
  if (typeof number === 'bigint') return number;
  if (!(number >= -(2 ** 63) && number < 2 ** 63)) fail(`${number} does not fit in an int`);
  return BigInt(Math.trunc(number));
}

export function toBool(value: Value): boolean {
  return typeof value === 'boolean' ? value : fail(`expected bool, got ${kindOf(value)}`);
}

export function toKey(value: Value): MapKey {
  return value === null || typeof value !== 'object' ? value : fail(`${kindOf(value)} cannot be a map key`);
}

export function entriesOf(map: Dictionary): [MapKey, Value][] {
  return isMap(map) ? [...map] : Object.entries(map).map(([key, value]) => [key, value ?? null]);
}

export function dictionaryOf(entries: readonly (readonly [MapKey, Value])[]): Dictionary {
  return entries.every(([key]) => typeof key === 'string') ? Object.fromEntries(entries) : new Map(entries);
}

/** Undefined when the key is absent. Only own data is seen, never a prototype. */
export function lookUp(map: Dictionary, key: Value): Value | undefined {
  if (isMap(map)) return map.get(toKey(key));
  if (key === null) return undefined;
  if (typeof key !== 'string') fail(`the keys of this map are strings, not ${kindOf(key)}`);
  return Object.hasOwn(map, key) ? map[key] : undefined;
}
