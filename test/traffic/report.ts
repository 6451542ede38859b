import type { Loss } from './losses.ts';
import { distance, type Shares } from './routes.ts';
import { type Result, sentToLingering } from './run.ts';

/** How far a measured share may be from its weight, in percentage points. */
const TOLERANCE = 2;

const total = (losses: Loss[]) => losses.reduce((sum, { count }) => sum + count, 0);
const figure = (count: number) => count.toLocaleString('en');
const describeShares = (shares: Shares) =>
  Object.entries(shares)
    .map(([version, percent]) => `${version} ${percent.toFixed(1)}%`)
    .join(', ');

/** Only pods that stop at once may lose requests, and only while a version that has traffic shrinks. */
const unexcused = ({ setup, losses }: Result) =>
  losses.filter(({ isFromShrinking }) => setup.stopSeconds > 0 || !isFromShrinking);

/** Every way in which the results fall short of the promise. */
export function problemsIn(results: Result[], requests = 0): string[] {
  const problems = results.flatMap((result) =>
    [
      ...(result.stuck ? [`stuck in ${result.stuck}`] : []),
      ...unexcused(result).map(({ count, cause }) => `${count} failed: ${cause}`),
      ...result.measurements
        .filter(({ wanted, measured }) => distance(wanted, measured) > TOLERANCE)
        .map(
          ({ story, wanted, measured }) =>
            `${story} measured ${describeShares(measured)}, for ${describeShares(wanted)}`,
        ),
    ].map((problem) => `${result.name}: ${problem}`),
  );
  const sent = sentToLingering(results);
  return sent < requests
    ? [...problems, `only ${figure(sent)} of ${figure(requests)} requests were sent`]
    : problems;
}

/** What the newest version got, for each weight that it was given: the measurement that was furthest off. */
function sharesIn({ measurements }: Result): string {
  const worst = new Map<number, number>();
  for (const { wanted, measured } of measurements) {
    const [version, weight] = Object.entries(wanted).at(-1)!;
    const share = measured[version] ?? 0;
    if (Math.abs(share - weight) >= Math.abs((worst.get(weight) ?? weight) - weight))
      worst.set(weight, share);
  }
  return [...worst]
    .sort(([a], [b]) => a - b)
    .map(([weight, share]) => `${weight}:${share.toFixed(1)}`)
    .join(' ');
}

function cellsOf(controller: string, result: Result): string[] {
  const { name, sent, losses, lags, stuck } = result;
  const shrinking = total(losses.filter(({ isFromShrinking }) => isFromShrinking));
  const lag = lags.length > 0 ? `${(Math.max(...lags) / 1000).toFixed(1)} s` : '';
  return [
    name,
    controller + (stuck ? ' (stuck)' : ''),
    figure(sent),
    figure(total(losses)),
    figure(shrinking),
    lag,
    sharesIn(result),
  ];
}

/** A row for each scenario, with Argo's below it, and then the totals for each kind of pod. */
export function tableOf(sides: Record<string, Result[]>): string {
  const all = Object.entries(sides).flatMap(([controller, results]) =>
    results.map((result) => ({ controller, result })),
  );
  const totals = Object.entries(sides).flatMap(([controller, results]) =>
    [...new Set(results.map(({ setup }) => setup.stopSeconds))].map((seconds) => {
      const alike = results.filter(({ setup }) => setup.stopSeconds === seconds);
      return cellsOf(controller, {
        name: `all ${alike.length} with ${seconds}s`,
        setup: alike[0]!.setup,
        sent: alike.reduce((sum, { sent }) => sum + sent, 0),
        losses: alike.flatMap(({ losses }) => losses),
        measurements: alike.flatMap(({ measurements }) => measurements),
        lags: alike.flatMap(({ lags }) => lags),
      });
    }),
  );
  const rows = [
    ['Scenario', 'Controller', 'Requests', 'Failed', 'In shrinking', 'Longest lag', 'Weight:worst share'],
    ...all
      .sort((a, b) => a.result.name.localeCompare(b.result.name))
      .map(({ controller, result }) => cellsOf(controller, result)),
    ...totals,
  ];
  const widths = rows[0]!.map((_, column) => Math.max(...rows.map((row) => row[column]!.length)));
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column]!))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}
