// Every step is made of the same four moves, whichever way it goes: add pods, give them traffic, take traffic from
// the other side, remove its pods. A move towards the head waits for every cluster that the step has come to.
// A move away from it waits only for its own cluster, so that one which is down holds up no retreat elsewhere.

import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import type { Write } from '../../../shared/runtime/controller.ts';
import { patch } from '../../../shared/runtime/writes.ts';
import type { Version } from '../lineage.ts';
import { availableAt } from '../members/capacity.ts';
import { replicasAt, type Site } from '../members/site.ts';
import { isDrained } from '../members/traffic.ts';
import { type Course, goalOf } from './course.ts';

export interface Field {
  course: Course;
  sites: Site[];
  /** The clusters of the waves that the step has come to. */
  open: string[];
}

export function planMoves(field: Field): Write[] {
  const versions = [...new Set(field.sites.map(({ version }) => version))];
  const headFirst = versions.sort((a, b) => b.generation - a.generation);
  return headFirst.flatMap((version) => [...moveCapacity(version, field), ...moveTraffic(version, field)]);
}

function moveCapacity(version: Version, field: Field): Write[] {
  const { percent } = goalOf(version, field.course);
  const moving = clustersToMove(version, field, 'percent');
  if (!version.capacity || moving.length === 0) return [];
  const clusters = version.capacity.spec.clusters.map((each) =>
    moving.includes(each.name) ? { ...each, percent } : each,
  );
  const reason = `set the capacity of ${version.name} to ${percent}% in ${moving.join(', ')}`;
  return patch(shipperKinds.capacityTarget, version.capacity, { spec: { clusters } }, { reason });
}

function moveTraffic(version: Version, field: Field): Write[] {
  const { weight } = goalOf(version, field.course);
  const moving = clustersToMove(version, field, 'weight');
  if (!version.traffic || moving.length === 0) return [];
  const clusters = version.traffic.spec.clusters.map((each) =>
    moving.includes(each.name) ? { ...each, weight } : each,
  );
  const reason = `set the weight of ${version.name} to ${weight} in ${moving.join(', ')}`;
  return patch(shipperKinds.trafficTarget, version.traffic, { spec: { clusters } }, { reason });
}

function clustersToMove(version: Version, field: Field, what: 'percent' | 'weight'): string[] {
  const goal = goalOf(version, field.course)[what];
  return field.sites
    .filter((site) => {
      const current = site[what];
      if (site.version !== version || current === undefined || current === goal) return false;
      return current < goal ? mayRaise(site, what, field) : mayLower(site, what, field);
    })
    .map(({ cluster }) => cluster);
}

const mayAdvance = ({ cluster }: Site, { course, open }: Field): boolean =>
  course.hold === undefined && (open.includes(cluster) || open.length === course.waves.flat().length);

function mayRaise(site: Site, what: 'percent' | 'weight', field: Field): boolean {
  const { course, sites, open } = field;
  // Traffic goes by label, so on the way back a weight can run ahead: each pod takes its part once it is ready.
  if (site.version !== course.head || course.isFinished) return true;
  const own = sites.filter(({ version, cluster }) => version === course.head && open.includes(cluster));
  return (
    mayAdvance(site, field) &&
    own.every((each) => each.isInstalled && (what === 'percent' || hasCapacity(each, course)))
  );
}

function mayLower(site: Site, what: 'percent' | 'weight', field: Field): boolean {
  const { course, sites, open } = field;
  const isAdvance = site.version !== course.head && !course.isFinished;
  if (isAdvance && !mayAdvance(site, field)) return false;
  const inScope = ({ cluster }: Site) => cluster === site.cluster || (isAdvance && open.includes(cluster));

  const heirs = sites.filter(({ version }) => version !== site.version && goalOf(version, course).weight > 0);
  // If none is at hand, this cluster's traffic goes to the other clusters.
  const nearest = heirs.some(inScope) ? heirs.filter(inScope) : heirs;
  if (!nearest.every((heir) => hasCapacity(heir, course) && hasTraffic(heir, course))) return false;
  const { weight } = goalOf(site.version, course);
  const own = sites.filter((each) => each.version === site.version && inScope(each));
  return what === 'weight' || own.every((each) => each.weight === weight && isDrained(each));
}

function hasCapacity(site: Site, course: Course): boolean {
  const { percent } = goalOf(site.version, course);
  return (
    site.isInstalled &&
    (site.percent ?? -1) >= percent &&
    availableAt(site) >= replicasAt(site.total ?? 0, percent)
  );
}

const hasTraffic = ({ version, weight = -1, serving, share }: Site, course: Course): boolean =>
  weight >= goalOf(version, course).weight && serving >= share;
