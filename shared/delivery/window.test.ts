import fc from 'fast-check';
import { WEEKDAYS } from '../api/towpath/policy.ts';
import { nextOpening } from './window.ts';

const opening = (now: string, ...windows: any[]) =>
  nextOpening(windows, new Date(now)).toISOString().replace(':00.000', '');
const office = {
  days: ['Mon', 'Tue', 'Wed', 'Thu', 'Fri'],
  from: '09:00',
  to: '17:00',
  timeZone: 'Europe/London',
};
const newYork = (from: string, to: string) => ({ days: ['Sun'], from, to, timeZone: 'America/New_York' });

it.each([
  ['is open from its first moment', '2027-01-04T09:00Z', office, '2027-01-04T09:00Z'],
  ['is closed at its last', '2027-01-04T17:00Z', office, '2027-01-05T09:00Z'],
  ['opens an hour earlier after the clocks go forward', '2027-03-26T17:00Z', office, '2027-03-29T08:00Z'],
  ['opens an hour later after they go back', '2027-10-29T16:00Z', office, '2027-11-01T09:00Z'],
  [
    'runs on past midnight into a day that it does not name',
    '2027-01-09T01:00Z',
    { ...office, from: '22:00', to: '02:00' },
    '2027-01-09T01:00Z',
  ],
  [
    'does not begin on such a day',
    '2027-01-09T23:00Z',
    { ...office, from: '22:00', to: '02:00' },
    '2027-01-11T22:00Z',
  ],
  ['can be a whole day', '2027-01-08T23:59Z', { ...office, from: '00:00', to: '24:00' }, '2027-01-08T23:59Z'],
  ['opens as the clocks jump into it', '2027-03-14T05:00Z', newYork('02:30', '04:00'), '2027-03-14T07:00Z'],
  ['waits a week if they jump over it', '2027-03-14T05:00Z', newYork('02:00', '03:00'), '2027-03-21T06:00Z'],
  [
    'opens twice in an hour that is repeated',
    '2027-11-07T05:40Z',
    newYork('01:00', '01:30'),
    '2027-11-07T06:00Z',
  ],
])('a window %s', (_, now, window, expected) => {
  expect(opening(now, window)).toBe(expected);
});

it('takes the earliest of several', () => {
  expect(opening('2027-01-09T12:00Z', office, newYork('10:00', '11:00'))).toBe('2027-01-10T15:00Z');
});

it('agrees with a search of the clock, around changes of offset', () => {
  const QUARTER = 900_000;
  const clockAt = (quarter: number) =>
    `${String(Math.floor(quarter / 4)).padStart(2, '0')}:${String((quarter % 4) * 15).padStart(2, '0')}`;
  const changes = fc.constantFrom(
    ['Europe/London', '2027-03-28'],
    ['America/New_York', '2027-11-07'],
    ['Australia/Lord_Howe', '2027-10-03'],
    ['America/Santiago', '2027-09-05'],
    ['Asia/Kathmandu', '2027-01-01'],
  );
  const quarter = fc.oneof(fc.nat(16), fc.nat(95));
  const cases = fc.tuple(
    changes,
    fc.subarray([...WEEKDAYS], { minLength: 1 }),
    quarter,
    quarter,
    fc.integer({ min: -200, max: 50 }),
  );
  fc.assert(
    fc.property(cases, ([[timeZone, date], days, start, end, offset]) => {
      fc.pre(start !== end);
      const [from, to] = [clockAt(start), clockAt(end)];
      const format = new Intl.DateTimeFormat('en-GB', {
        timeZone,
        weekday: 'short',
        hour: '2-digit',
        minute: '2-digit',
      });
      const isOpen = (time: number) => {
        const [day, clock] = format.format(time).split(/,? /) as [any, string];
        if (from < to) return days.includes(day) && from <= clock && clock < to;
        return clock >= from
          ? days.includes(day)
          : clock < to && days.includes(WEEKDAYS.at(WEEKDAYS.indexOf(day) - 1)!);
      };
      const now = Date.parse(date) + offset * QUARTER;
      let expected = now;
      while (!isOpen(expected)) expected += QUARTER;
      expect(nextOpening([{ days, from, to, timeZone }], new Date(now))).toEqual(new Date(expected));
    }),
    { seed: 1, numRuns: 200 },
  );
});
