import { IANAZone, type DateTime } from 'luxon';
import { parseDuration } from '../../../api/duration.ts';
import { between, calendarOf, formatTime, parseTime, shift, timeOf } from '../clock.ts';
import { fail, quote } from '../error.ts';
import { checkPattern } from '../limits.ts';
import { print } from '../print.ts';
import { Duration, isTime, wrap } from '../value.ts';
import { define, type Builtin } from './signature.ts';

const defaultLayouts = [
  '2006-01-02T15:04:05Z07:00',
  '2006-01-02',
  '2006-01-02 15:04:05',
  '15:04:05',
  '02 Jan 06 15:04 MST',
  'Monday, 02-Jan-06 15:04:05 MST',
  'Mon, 02 Jan 2006 15:04:05 MST',
];

function zoneNamed(name: string): string {
  return IANAZone.isValidZone(name) ? name : fail(`unknown time zone ${quote(name)}`);
}

/** Calendar work is far slower than other steps. */
const costing = (steps: number, builtin: Builtin): Builtin => ({
  ...builtin,
  run(args, context) {
    context.meter.spend(steps);
    return builtin.run(args, context);
  },
});

export const time = {
  now: define([], 'time', (_, { now }) => now),
  duration: define(['string'], 'duration', ([text]) => {
    checkPattern(text);
    const milliseconds = parseDuration(text) ?? fail(`${quote(text)} is not a duration such as "1h30m"`);
    const whole = Math.trunc(milliseconds);
    return new Duration(BigInt(whole) * 1_000_000n + BigInt(Math.round((milliseconds - whole) * 1e6)));
  }),
  date: define(['string', 'string?', 'string?'], 'time', ([text, layout, zone], { meter }) => {
    for (const candidate of layout === undefined ? defaultLayouts : [layout]) {
      meter.spend(20 * candidate.length + (zone === undefined ? 0 : 1000));
      const parsed = parseTime(text, candidate, zone === undefined ? 'utc' : zoneNamed(zone));
      if (parsed) return parsed;
    }
    return fail(`${quote(text)} is not a date${layout === undefined ? '' : ' in that layout'}`);
  }),
  timezone: costing(
    1000,
    define(['string'], 'string', ([name]) => zoneNamed(name)),
  ),
};

const field = (read: (calendar: DateTime) => number) =>
  define(['time'], 'int', ([when]) => BigInt(read(calendarOf(when))));
const comparison = (sign: number) =>
  define(['time', 'time'], 'bool', ([a, b]) => Math.sign(a.getTime() - b.getTime()) === sign);
const fractionOf = (unit: bigint) =>
  define(
    ['duration'],
    'float',
    ([{ nanoseconds }]) => Number(nanoseconds / unit) + Number(nanoseconds % unit) / Number(unit),
  );
const countOf = (unit: bigint) => define(['duration'], 'int', ([{ nanoseconds }]) => nanoseconds / unit);

/** Go measures multiples of a duration from 1 January of year 1. */
const nanosecondsBeforeEpoch = 62_135_596_800_000_000_000n;

const snapping = (roundsUp: (over: bigint, unit: bigint) => boolean) =>
  define(
    ['time|duration', 'duration'],
    ([receiver]) => receiver ?? { kind: 'any' },
    ([value, { nanoseconds: unit }]) => {
      if (unit <= 0n) return value;
      const correction = (amount: bigint) => {
        const over = ((amount % unit) + unit) % unit;
        return roundsUp(over, unit) ? unit - over : -over;
      };
      if (isTime(value))
        return shift(value, correction(BigInt(value.getTime()) * 1_000_000n + nanosecondsBeforeEpoch));
      const sign = value.nanoseconds < 0n ? -1n : 1n;
      return new Duration(value.nanoseconds + sign * correction(sign * value.nanoseconds));
    },
  );

/** The receiver is the first parameter. */
export const methods: ReadonlyMap<string, Builtin> = new Map(
  Object.entries({
    Year: field(({ year }) => year),
    Month: field(({ month }) => month),
    Day: field(({ day }) => day),
    Hour: field(({ hour }) => hour),
    Minute: field(({ minute }) => minute),
    Second: field(({ second }) => second),
    Weekday: field(({ weekday }) => weekday % 7),
    YearDay: field(({ ordinal }) => ordinal),
    Unix: field((calendar) => Math.floor(calendar.toSeconds())),
    UnixMilli: field((calendar) => calendar.toMillis()),
    UnixNano: define(['time'], 'int', ([when]) => wrap(BigInt(when.getTime()) * 1_000_000n)),
    Before: comparison(-1),
    Equal: comparison(0),
    After: comparison(1),
    Add: define(['time', 'duration'], 'time', ([when, { nanoseconds }]) => shift(when, nanoseconds)),
    Sub: define(['time', 'time'], 'duration', ([to, from]) => between(from, to)),
    AddDate: define(['time', 'int', 'int', 'int'], 'time', ([when, years, months, days]) => {
      // From the first of the month, so that 31 January plus a month overflows into March as in Go.
      const calendar = calendarOf(when);
      const ahead = { months: Number(12n * years + months), days: Number(days) + calendar.day - 1 };
      return timeOf(calendar.set({ day: 1 }).plus(ahead));
    }),
    UTC: define(['time'], 'time', ([when]) => new Date(when.getTime())),
    In: costing(
      1000,
      define(['time', 'string'], 'time', ([when, zone]) => timeOf(calendarOf(when).setZone(zoneNamed(zone)))),
    ),
    Format: define(['time', 'string'], 'string', ([when, layout], { meter }) => {
      meter.spend(100 * layout.length);
      return formatTime(when, layout);
    }),
    Truncate: snapping(() => false),
    Round: snapping((over, unit) => 2n * over >= unit),
    String: define(['time|duration'], 'string', ([value]) => print(value)),
    Hours: fractionOf(3_600_000_000_000n),
    Minutes: fractionOf(60_000_000_000n),
    Seconds: fractionOf(1_000_000_000n),
    Milliseconds: countOf(1_000_000n),
    Microseconds: countOf(1000n),
    Nanoseconds: countOf(1n),
  }),
);
