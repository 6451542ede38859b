// A Release that is aborted or replaced in mid-rollout is deleted while its pods still have traffic. They keep it,
// and give it up one by one as the Releases that remain take over. Only then is the anchor deleted.

import { kinds } from '../../../shared/kube/kinds.ts';
import type { KubeObject } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { inCluster, remove } from '../../../shared/plan/writes.ts';
import type { Settling } from '../../../shared/traffic/settling.ts';
import type { Observed } from '../snapshot.ts';
import { type StepInForce, goalOf } from '../strategy/course.ts';
import { footingOf, leftoversIn, releaseOf } from './anchor.ts';
import { scale } from './capacity.ts';
import { isForgotten } from './settling.ts';
import { isCarrying, replicasAt, shareOf, type Site, sum } from './site.ts';
import { enableOnly } from './traffic.ts';

export interface Leftover {
  writes: Write[];
  waitingFor: string;
  /** Its cluster, if it still has traffic there. */
  standsIn?: string;
}

export const uninstall = (cluster: string, anchor: KubeObject): Write[] =>
  inCluster(
    cluster,
    remove(kinds.configMap, anchor, { reason: `uninstall ${releaseOf(anchor)} from ${cluster}` }),
  );

/** `isSecured` tells whether the shared objects in a cluster belong to a Release that is staying. */
export const clearLeftovers = (
  { members, lineage }: Observed,
  { sites, course, settling }: { sites: Site[]; course?: StepInForce; settling: Settling },
  isSecured: (cluster: string) => boolean,
): Leftover[] =>
  [...members].flatMap(([cluster, read]) => {
    if (!read.ok) return [];
    return leftoversIn(cluster, read.value, lineage).map((anchor) => {
      const name = releaseOf(anchor);
      const { pods, deployment } = footingOf(name, read.value);
      const relief = `another Release to take over the traffic of ${name} in ${cluster}`;
      if (!course || !lineage.isClear) return { writes: [], waitingFor: relief };
      const standIns = Math.min(standInsFor(cluster, sites, course), pods.filter(isCarrying).length);
      const labels = enableOnly(cluster, pods, standIns);
      if (standIns > 0) return { writes: labels, waitingFor: relief, standsIn: cluster };

      const waitingFor = `${name} to be uninstalled from ${cluster}`;
      if (labels.length > 0 || pods.some(({ metadata }) => read.value.endpoints.has(metadata.name))) {
        return { writes: labels, waitingFor };
      }
      if (!isForgotten({ cluster, release: name, pods }, settling)) {
        return { writes: [], waitingFor: `proxies in ${cluster} to stop using the pods of ${name}` };
      }
      if (isSecured(cluster)) return { writes: uninstall(cluster, anchor), waitingFor };
      return { writes: deployment ? scale(cluster, deployment, 0) : [], waitingFor };
    });
  });

/** How many more pods should have traffic, in each cluster that the step gives any. */
const gapsOf = (sites: Site[], course: StepInForce) =>
  [...new Set(sites.map((site) => site.cluster))].flatMap((name) => {
    const here = sites.filter((site) => site.cluster === name);
    const needed = neededIn(here, course);
    return needed > 0 ? { name, gap: Math.max(0, needed - sum(here, ({ known }) => known)) } : [];
  });

/** A cluster that the step gives no traffic is needed in full until all the others carry theirs. */
function standInsFor(cluster: string, sites: Site[], course: StepInForce): number {
  const gaps = gapsOf(sites, course);
  return gaps.find(({ name }) => name === cluster)?.gap ?? (gaps.some(({ gap }) => gap > 0) ? Infinity : 0);
}

/** The clusters whose shortage of pods keeps a leftover in traffic. */
export function clustersToRelieve(leftovers: Leftover[], sites: Site[], course: StepInForce): string[] {
  const gaps = gapsOf(sites, course);
  const standing = leftovers.flatMap(({ standsIn }) => standsIn ?? []);
  const isFarOff = standing.some((cluster) => !gaps.some(({ name }) => name === cluster));
  return gaps.flatMap(({ name, gap }) => (gap > 0 && (isFarOff || standing.includes(name)) ? name : []));
}

/** How many pods should have traffic in one cluster. */
function neededIn(here: Site[], course: StepInForce): number {
  const head = here.find(({ version }) => version === course.head);
  const hasIncumbent = here.some(({ version }) => version === course.incumbent);
  // With no incumbent, the leftover plays that part until the last step.
  if (head && !hasIncumbent && !course.isLast) return head.total ?? Infinity;
  const loads = here.map(({ version, total }) => {
    const { percent, weight } = goalOf(version, course);
    return { weight, replicas: percent === 0 ? 0 : replicasAt(total ?? Infinity, percent) };
  });
  return sum(loads, (load) => shareOf(load, loads));
}
