import { calendarOf, formatTime } from './clock.ts';
import { sortOrder } from './compare.ts';
import { fail } from './error.ts';
import { Duration, entriesOf, isList, isTime, type Dictionary, type Value } from './value.ts';

/** As Go's `%v` prints it. */
export function print(value: Value): string {
  if (value === null) return '<nil>';
  if (typeof value === 'number') return printFloat(value);
  if (typeof value !== 'object') return String(value);
  if (value instanceof Duration) return printDuration(value.nanoseconds);
  if (isTime(value)) return printTime(value, '2006-01-02 15:04:05', ' -0700 MST');
  if (isList(value)) return `[${value.map(print).join(' ')}]`;
  const entries = sortedEntries(value).map(([key, item]) => `${print(key)}:${print(item)}`);
  return `map[${entries.join(' ')}]`;
}

/** As Go's encoder writes it: indented, with sorted keys and HTML escapes. */
export function printJson(value: Value, indent = '\n'): string {
  if (typeof value === 'number' && !Number.isFinite(value))
    fail(`${printFloat(value)} cannot be written as JSON`);
  if (typeof value === 'string') {
    const escape = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
    return JSON.stringify(value).replace(/[<>&\u2028\u2029]/g, escape);
  }
  if (value === null || typeof value !== 'object') return Object.is(value, -0) ? '-0' : String(value);
  if (value instanceof Duration) return String(value.nanoseconds);
  if (isTime(value)) return `"${printTime(value, '2006-01-02T15:04:05', 'Z07:00')}"`;

  const inner = `${indent}  `;
  const block = (lines: string[]) => (lines.length > 0 ? inner + lines.join(`,${inner}`) + indent : '');
  if (isList(value)) return `[${block(value.map((item) => printJson(item, inner)))}]`;
  return `{${block(sortedEntries(value).map(([key, item]) => `${printJson(print(key))}: ${printJson(item, inner)}`))}}`;
}

function sortedEntries(map: Dictionary) {
  const rank = (key: Value) => (typeof key === 'boolean' ? Number(key) : key);
  return entriesOf(map).sort(([a], [b]) => sortOrder(rank(a), rank(b)));
}

function printFloat(float: number): string {
  if (!Number.isFinite(float)) return Number.isNaN(float) ? 'NaN' : float > 0 ? '+Inf' : '-Inf';
  if (float === 0) return Object.is(float, -0) ? '-0' : '0';
  const size = Math.abs(float);
  return size >= 1e-4 && size < 1e6 ? String(float) : float.toExponential().replace(/(?<=e.)\d$/, '0$&');
}

function printTime(time: Date, clock: string, zone: string): string {
  return formatTime(time, clock) + fraction(BigInt(calendarOf(time).millisecond), 3) + formatTime(time, zone);
}

function printDuration(nanoseconds: bigint): string {
  if (nanoseconds === 0n) return '0s';
  if (nanoseconds < 0n) return `-${printDuration(-nanoseconds)}`;
  const decimal = (amount: bigint, digits: number) =>
    `${amount / 10n ** BigInt(digits)}${fraction(amount, digits)}`;
  if (nanoseconds < 1e3) return `${nanoseconds}ns`;
  if (nanoseconds < 1e6) return `${decimal(nanoseconds, 3)}\u00b5s`;
  if (nanoseconds < 1e9) return `${decimal(nanoseconds, 6)}ms`;
  const minute = 60_000_000_000n;
  const minutes = nanoseconds / minute;
  const whole = minutes >= 60n ? `${minutes / 60n}h${minutes % 60n}m` : minutes > 0n ? `${minutes}m` : '';
  return `${whole}${decimal(nanoseconds % minute, 9)}s`;
}

/** The last digits of `amount` as a decimal fraction without trailing zeros, or nothing. */
function fraction(amount: bigint, digits: number): string {
  return `.${String(amount).padStart(digits, '0').slice(-digits)}`.replace(/\.?0*$/, '');
}
