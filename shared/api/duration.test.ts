import { parseDuration } from './duration.ts';

it.each([
  ['0', 0],
  ['-0s', 0],
  ['10s', 10_000],
  ['1h30m', 5_400_000],
  ['1.1s', 1100],
  ['.5m', 30_000],
  ['+1.s', 1000],
  ['-1m30s', -90_000],
  ['2ms500us', 2.5],
  ['1000\u00b5s1000\u03bcs1000000ns', 3],
])('reads %s as %d ms', (text, milliseconds) => {
  expect(parseDuration(text)).toBe(milliseconds);
});

it.each(['', '-', '10', '1d', '1H', 's', '.s', '1h30', '1h 30m', ' 1s', '1s\n', '1m-1s', '1e3s', '2562048h'])(
  'refuses %j',
  (text) => {
    expect(parseDuration(text)).toBeUndefined();
  },
);
