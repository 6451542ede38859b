// Traffic goes by label, so a proxy has two things to learn: that a pod has joined the Service, and that one has left.

import type { Pod } from '../../../shared/api/core.ts';
import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { shortHash } from '../../../shared/delivery/names.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { patch } from '../../../shared/plan/writes.ts';
import { settlingAcross } from '../../../shared/traffic/cluster-settling.ts';
import {
  SERVICE_SETTLE_SECONDS,
  settledCount,
  type Settling,
  settlingAnnotations,
  sightingsNote,
} from '../../../shared/traffic/settling.ts';
import type { Observed } from '../snapshot.ts';
import type { StepInForce } from '../strategy/course.ts';
import { footingOf, leftoversIn, releaseOf } from './anchor.ts';
import { isEnabled, isOversized, type Site } from './site.ts';

/** One Release's pods in one cluster. */
interface Group {
  cluster: string;
  release: string;
  pods: Pod[];
}

export const groupOf = ({ cluster, version, pods }: Site): Group => ({
  cluster,
  release: version.name,
  pods,
});

const idleOf = ({ pods }: Group): string[] =>
  pods.flatMap((pod) => (isEnabled(pod) ? [] : pod.metadata.name)).sort();

// The names of facts are stored: a new one starts its wait again.
const joined = ({ cluster, version }: Site) => `${cluster}/${version.name} serving`;
const left = (group: Group) => `${group.cluster}/${group.release} idle ${shortHash(idleOf(group))}`;

/** Going back, the pods that take over are not waited for. */
const isGaining = ({ version }: Site, course?: StepInForce) => version === course?.head && !course.isFinished;

/** Only a fact that a move may wait for is noted, so a finished Application has none. */
export function settlingOf(
  snapshot: Observed,
  sites: Site[],
  course: StepInForce | undefined,
  now: Date,
): Settling {
  const { application, members, lineage } = snapshot;
  const shrinking = [...members].flatMap(([cluster, read]) => {
    if (!read.ok) return [];
    const leftovers = leftoversIn(cluster, read.value, lineage)
      .map(releaseOf)
      .map((release) => ({ cluster, release, pods: footingOf(release, read.value).pods }));
    return [
      ...sites.filter((site) => site.cluster === cluster && isOversized(site)).map(groupOf),
      ...leftovers,
    ]
      .filter((group) => idleOf(group).length > 0)
      .filter((group) => !idleOf(group).some((pod) => read.value.endpoints.has(pod)));
  });
  const facts = Object.fromEntries([
    ...sites.filter((site) => isGaining(site, course)).map((site) => [joined(site), site.serving] as const),
    ...shrinking.map((group) => [left(group), 1] as const),
  ]);
  const unreachable = [...members].flatMap(([cluster, read]) => (read.ok ? [] : cluster));
  return settlingAcross(application.metadata, { facts, unreachable }, SERVICE_SETTLE_SECONDS, now);
}

/** How many of its serving pods may be relied on to take traffic from another Release's. */
export const knownAt = (site: Site, course: StepInForce | undefined, settling: Settling): number =>
  isGaining(site, course) ? settledCount(settling, joined(site), site.serving) : site.serving;

/** Whether proxies have had time to stop using each of its pods that has no traffic label. */
export const isForgotten = (group: Group, settling: Settling): boolean =>
  idleOf(group).length === 0 || settledCount(settling, left(group)) > 0;

export function saveSightings({ application }: Observed, { sightings }: Settling): Write[] {
  const annotations = sightingsNote(sightings);
  if (!application.metadata.annotations && !annotations[settlingAnnotations.sightings]) return [];
  const reason = 'note what proxies have to learn';
  return patch(shipperKinds.application, application, { metadata: { annotations } }, { reason });
}
