// Every step is made of the same four moves, whichever way it goes: add pods, give them traffic, take traffic from
// the other side, remove its pods. A move towards the head waits for every cluster that the step has come to.
// A move away from it waits only for its own cluster, so that one which is down holds up no retreat elsewhere.

import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { patch } from '../../../shared/plan/writes.ts';
import type { TargetedRelease } from '../lineage.ts';
import { availableAt } from '../members/capacity.ts';
import { clustersToRelieve, type Leftover } from '../members/leftovers.ts';
import { replicasAt, type Site } from '../members/site.ts';
import { isDrained } from '../members/traffic.ts';
import { type StepInForce, type Goal, goalOf } from './course.ts';

export interface Field {
  course: StepInForce;
  sites: Site[];
  /** The clusters of the waves that the step has come to. */
  open: string[];
  leftovers: Leftover[];
}

export function planMoves(field: Field): Write[] {
  const versions = [...new Set(field.sites.map(({ version }) => version))];
  const headFirst = versions.sort((a, b) => b.generation - a.generation);
  return headFirst.flatMap((version) => [...moveCapacity(version, field), ...moveTraffic(version, field)]);
}

function moveCapacity(version: TargetedRelease, field: Field): Write[] {
  const moving = clustersToMove(version, field, 'percent');
  if (!version.capacity || moving.size === 0) return [];
  const clusters = version.capacity.spec.clusters.map((each) => ({
    ...each,
    percent: moving.get(each.name) ?? each.percent,
  }));
  const reason = `set the capacity of ${version.name} to ${describe(moving, '%')}`;
  return patch(shipperKinds.capacityTarget, version.capacity, { spec: { clusters } }, { reason });
}

function moveTraffic(version: TargetedRelease, field: Field): Write[] {
  const moving = clustersToMove(version, field, 'weight');
  if (!version.traffic || moving.size === 0) return [];
  const clusters = version.traffic.spec.clusters.map((each) => ({
    ...each,
    weight: moving.get(each.name) ?? each.weight,
  }));
  const reason = `set the weight of ${version.name} to ${describe(moving, '')}`;
  return patch(shipperKinds.trafficTarget, version.traffic, { spec: { clusters } }, { reason });
}

const describe = (moving: Map<string, number>, unit: string): string =>
  `${[...new Set(moving.values())].join(' or ')}${unit} in ${[...moving.keys()].join(', ')}`;

/** The head may never be able to take over from a deleted Release, so the incumbent does not wait to see. */
function goalAt(site: Site, { course, sites, leftovers }: Field): Goal {
  const goal = goalOf(site.version, course);
  const relieves =
    site.version === course.incumbent &&
    !course.isFinished &&
    clustersToRelieve(leftovers, sites, course).includes(site.cluster);
  return relieves ? { percent: 100, weight: Math.max(goal.weight, site.weight ?? 0, 1) } : goal;
}

/** With the value that each is to get. */
const clustersToMove = (version: TargetedRelease, field: Field, what: keyof Goal): Map<string, number> =>
  new Map(
    field.sites
      .filter((site) => site.version === version)
      .flatMap((site) => {
        const [current, goal] = [site[what], goalAt(site, field)[what]];
        if (current === undefined || current === goal) return [];
        return (current < goal ? mayRaise : mayLower)(site, what, field)
          ? [[site.cluster, goal] as const]
          : [];
      }),
  );

const mayAdvance = ({ cluster }: Site, { course, open }: Field): boolean =>
  course.halt === undefined && (open.includes(cluster) || open.length === course.waves.flat().length);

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

function hasCapacity(site: Site, course: StepInForce): boolean {
  const { percent } = goalOf(site.version, course);
  return (
    site.isInstalled &&
    (site.percent ?? -1) >= percent &&
    availableAt(site) >= replicasAt(site.total ?? 0, percent)
  );
}

const hasTraffic = ({ version, weight = -1, known, share }: Site, course: StepInForce): boolean =>
  weight >= goalOf(version, course).weight && known >= share;
