import type { NewMeta } from '../kube/object.ts';
import { chosenSettleSeconds, type Facts, type Settling, sightingsOn, withFacts } from './settling.ts';

export interface ClusterFacts {
  /** Each name begins with its cluster's and a slash. */
  facts: Facts;
  /** These keep the sightings that they had, or one that often fails to answer would never settle. */
  unreachable: string[];
}

/** How an object whose traffic is in several clusters stands now. A settle time that is invalid gives way to `usual`. */
export function settlingAcross(
  metadata: NewMeta,
  { facts, unreachable }: ClusterFacts,
  usual: number,
  now: Date,
): Settling {
  const chosen = chosenSettleSeconds(metadata);
  const seconds = (chosen.ok ? chosen.value : undefined) ?? usual;
  const sightings = sightingsOn(metadata);
  const kept = Object.entries(sightings).filter(([name]) =>
    unreachable.some((cluster) => name.startsWith(`${cluster}/`)),
  );
  const all = [...kept, ...Object.entries(withFacts({ seconds, now, sightings }, facts))];
  // In one order, so that the stored text changes only when a sighting does.
  return { seconds, now, sightings: Object.fromEntries(all.sort(([a], [b]) => (a < b ? -1 : 1))) };
}
