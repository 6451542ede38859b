const nanosecondsIn = new Map([
  ['ns', 1],
  ['us', 1e3],
  ['\u00b5s', 1e3], // the micro sign
  ['\u03bcs', 1e3], // Greek mu
  ['ms', 1e6],
  ['s', 1e9],
  ['m', 60e9],
  ['h', 3600e9],
]);

/** Go holds a duration as signed 64-bit nanoseconds: about 292 years. */
const maxNanoseconds = 2 ** 63;

/** Milliseconds in a Go duration such as `1h30m` or `-1.5s`. Undefined for `10`, `1d` and all else Go refuses. */
export function parseDuration(text: string): number | undefined {
  const unsigned = text.replace(/^[+-]/, '');
  if (unsigned === '0') return 0;

  let nanoseconds = 0;
  let read = 0;
  for (const [term, amount, unit = ''] of unsigned.matchAll(/(\d+(?:\.\d*)?|\.\d+)([^\d.]+)/gy)) {
    const scale = nanosecondsIn.get(unit);
    if (scale === undefined) return undefined;
    nanoseconds += Math.round(Number(amount) * scale);
    read += term.length;
  }
  if (read === 0 || read < unsigned.length || nanoseconds > maxNanoseconds) return undefined;
  return nanoseconds / (text.startsWith('-') && nanoseconds > 0 ? -1e6 : 1e6);
}
