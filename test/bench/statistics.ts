/** By nearest rank, so that it is always one of the samples. */
export function percentile(samples: number[], share: number): number {
  if (samples.length === 0) throw new Error('There are no samples');
  return samples.toSorted((a, b) => a - b)[Math.ceil(share * samples.length) - 1]!;
}

export const median = (samples: number[]): number => percentile(samples, 0.5);
export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

/** The median of each figure over several runs. */
export function medians<Run extends Record<string, number>>(runs: Run[]): Run {
  const names = [...new Set(runs.flatMap(Object.keys))];
  return Object.fromEntries(names.map((name) => [name, median(runs.map((run) => run[name] ?? 0))])) as Run;
}

export async function repeat<T>(times: number, measure: (index: number) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  for (let index = 0; index < times; index++) results.push(await measure(index));
  return results;
}
