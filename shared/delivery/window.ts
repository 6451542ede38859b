import { DateTime, IANAZone } from 'luxon';
import { type ReleaseWindow, WEEKDAYS } from '../api/towpath/policy.ts';

// A window is open whenever the clock on the wall in its zone shows a time within it. So an hour that daylight saving
// skips is never open, and one that it repeats is open twice.

const MINUTE = 60_000;
const DAY_MINUTES = 24 * 60;
/** Every zone changes its offset on such a boundary. */
const QUARTER_HOUR = 15 * MINUTE;
/** A weekly window that daylight saving skips opens a week later. */
const HORIZON = 15 * DAY_MINUTES * MINUTE;

const minutesOf = (clock: string): number => Number(clock.slice(0, 2)) * 60 + Number(clock.slice(3));

/** Whether it is open at `time`, and the milliseconds until the clock next shows its `to` if so, or else its `from`. */
function stateAt({ days = [...WEEKDAYS], from, to, timeZone }: ReleaseWindow, time: number) {
  const { weekday, hour, minute } = DateTime.fromMillis(time, { zone: timeZone });
  const sinceFrom = hour * 60 + minute - minutesOf(from);
  const length = (minutesOf(to) - minutesOf(from) + DAY_MINUTES) % DAY_MINUTES || DAY_MINUTES;
  const [day, elapsed] = sinceFrom < 0 ? [weekday + 5, sinceFrom + DAY_MINUTES] : [weekday - 1, sinceFrom];
  const isOpen = elapsed < length && days.some((name) => name === WEEKDAYS[day % 7]);
  return { isOpen, wait: ((isOpen ? length : DAY_MINUTES) - elapsed) * MINUTE - (time % MINUTE) };
}

function firstMoment(window: ReleaseWindow, now: Date, isWanted: (isOpen: boolean) => boolean): number {
  let time = now.getTime();
  while (time < now.getTime() + HORIZON) {
    const { isOpen, wait } = stateAt(window, time);
    if (isWanted(isOpen)) break;
    time += keepsOffset(window, time, wait) ? wait : Math.min(wait, QUARTER_HOUR - (time % QUARTER_HOUR));
  }
  return time;
}

/** The first moment from `now` on at which one of the windows is open. */
export const nextOpening = (windows: ReleaseWindow[], now: Date): Date =>
  new Date(Math.min(...windows.map((window) => firstMoment(window, now, (isOpen) => isOpen))));

/** When the window next opens or closes. */
export function nextChange(window: ReleaseWindow, now: Date): Date {
  const before = stateAt(window, now.getTime()).isOpen;
  return new Date(firstMoment(window, now, (isOpen) => isOpen !== before));
}

function keepsOffset({ timeZone }: ReleaseWindow, time: number, ms: number): boolean {
  const zone = IANAZone.create(timeZone);
  return zone.offset(time) === zone.offset(time + ms);
}
