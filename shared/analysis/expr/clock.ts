import { DateTime, type Zone } from 'luxon';
import { fail, quote } from './error.ts';
import { checkPattern } from './limits.ts';
import { Duration } from './value.ts';

/** A time that is read in a zone. A plain `Date` is read in UTC. */
class ZonedDate extends Date {
  constructor(
    milliseconds: number,
    readonly zone: Zone,
  ) {
    super(milliseconds);
  }
}

const locale = 'en-US';

export function calendarOf(time: Date): DateTime {
  return DateTime.fromMillis(time.getTime(), { zone: time instanceof ZonedDate ? time.zone : 'utc', locale });
}

export function timeOf(calendar: DateTime): Date {
  if (!calendar.isValid) fail('the time is out of range');
  const { zone } = calendar;
  return zone.name === 'UTC' ? calendar.toJSDate() : new ZonedDate(calendar.toMillis(), zone);
}

export function shift(time: Date, nanoseconds: bigint): Date {
  return timeOf(calendarOf(time).plus(Math.floor(Number(nanoseconds) / 1e6)));
}

/** Saturates at about 292 years, as Go does. */
export function between(from: Date, to: Date): Duration {
  const nanoseconds = BigInt(to.getTime() - from.getTime()) * 1_000_000n;
  const bound = 2n ** 63n;
  return new Duration(nanoseconds >= bound ? bound - 1n : nanoseconds < -bound ? -bound : nanoseconds);
}

/** Go writes a layout as the date Mon Jan 2 15:04:05 2006. These are its parts in luxon's notation, longest first. */
const layoutParts = new Map([
  ['January', 'MMMM'],
  ['Jan', 'MMM'],
  ['Monday', 'EEEE'],
  ['Mon', 'EEE'],
  ['MST', 'z'],
  ['Z07:00', 'ZZ'],
  ['-07:00', 'ZZ'],
  ['Z0700', 'ZZZ'],
  ['-0700', 'ZZZ'],
  ['2006', 'yyyy'],
  ['.000', "'.'SSS"],
  ['002', 'ooo'],
  ['01', 'MM'],
  ['02', 'dd'],
  ['03', 'hh'],
  ['04', 'mm'],
  ['05', 'ss'],
  ['06', 'yy'],
  ['15', 'HH'],
  ['PM', 'a'],
  ['1', 'M'],
  ['2', 'd'],
  ['3', 'h'],
  ['4', 'm'],
  ['5', 's'],
]);
const layoutPart = new RegExp(`(${[...layoutParts.keys()].join('|').replaceAll('.', '\\.')})`);

function partsOf(layout: string): string[] {
  checkPattern(layout);
  if (/'|_2(?!006)|[.,](?:9|0000)|05[.,]00?(?!\d)|[-Z]07(?!:?00)|pm/.test(layout)) {
    fail(`the layout ${quote(layout)} has a part that is not supported`);
  }
  return layout.split(layoutPart).filter((part) => part !== '');
}

export function formatTime(time: Date, layout: string): string {
  const calendar = calendarOf(time);
  const write = (part: string) => {
    if (part.startsWith('Z07') && calendar.offset === 0) return 'Z';
    const format = part === 'MST' ? 'ZZZZ' : layoutParts.get(part);
    return format === undefined ? part : calendar.toFormat(format);
  };
  return partsOf(layout).map(write).join('');
}

/** Undefined when the text does not fit the layout. */
export function parseTime(text: string, layout: string, zone: string): Date | undefined {
  checkPattern(text);
  const parts = partsOf(layout);
  let format = parts.map((part) => layoutParts.get(part) ?? `'${part}'`).join('');
  // Go takes a fraction after the seconds whether or not the layout has one.
  if (/:\d\d\.\d/.test(text)) format = format.replace(/ss(?!'\.')/, "ss'.'u");
  if (parts.some((part) => part.startsWith('Z07')))
    text = text.replace(/Z$/, format.includes('ZZZ') ? '+0000' : '+00:00');
  // What the layout leaves out is taken from 1 January of year 0, where luxon would take it from today.
  if (!parts.includes('2006') && !parts.includes('06')) [text, format] = [`0000 ${text}`, `yyyy ${format}`];
  try {
    const calendar = DateTime.fromFormat(text, format, { zone, setZone: true, locale });
    return calendar.isValid ? timeOf(calendar) : undefined;
  } catch {
    return fail(`the parts of the layout ${quote(layout)} conflict`);
  }
}
