import { Fleet } from './fleet.ts';
import { requestsSince, type Side, type TowpathSide } from './sides.ts';
import { medians, repeat } from './statistics.ts';

/** Any other figure is a count of one sort of request, such as `get rollouts`. */
export type Throughput = Record<'seconds' | 'writes' | 'requests' | 'invocations' | (string & {}), number>;

const invocationsOf = (side: Side) => (side as TowpathSide).runner?.invocations().rollout ?? 0;

/** The time for them all, and the counts for each release. */
export async function releaseOnce(side: Side, fleet: Fleet, names = fleet.names): Promise<Throughput> {
  await side.rest();
  const [start, invokedBefore] = [Date.now(), invocationsOf(side)];
  await fleet.release(names);
  const seconds = (Date.now() - start) / 1000;
  await side.rest();
  const { all, writes, profile } = await requestsSince(side.cluster, start);
  return {
    seconds,
    writes: writes / names.length,
    requests: all / names.length,
    invocations: (invocationsOf(side) - invokedBefore) / names.length,
    ...Object.fromEntries(Object.entries(profile).map(([name, count]) => [name, count / names.length])),
  };
}

/** Releases a new fleet all at once, several times. */
export async function throughput(side: Side, size: number, runs: number, adapt?): Promise<Throughput> {
  const fleet = await Fleet.of(side.cluster.kube, `fleet-${size}`, size, adapt);
  const results = await repeat(runs, () => releaseOnce(side, fleet));
  fleet.close();
  return medians(results);
}
