import type { Results } from '../../shared/plan/controller.ts';
import type { Settling } from '../../shared/traffic/settling.ts';
import { keepCapacity } from './members/capacity.ts';
import { keepInstalled } from './members/install.ts';
import { clearLeftovers, type Leftover } from './members/leftovers.ts';
import { knownAt, settlingOf } from './members/settling.ts';
import { type Site, sitesOf, type Upkeep } from './members/site.ts';
import { keepTraffic } from './members/traffic.ts';
import { untilRefused } from './refusals.ts';
import type { Ruled } from './snapshot.ts';
import { type StepInForce, courseOf, goalOf } from './strategy/course.ts';

export type Aspect = 'installation' | 'capacity' | 'traffic';
export type Surveyed = Site & Record<Aspect, Upkeep>;

/** How every Release stands in every cluster, against its targets and against the step. */
export interface Survey {
  course?: StepInForce;
  sites: Surveyed[];
  /** The clusters of the waves that the step has come to. */
  open: string[];
  /** Whether the head and the incumbent are as the step asks, everywhere. */
  isReached: boolean;
  leftovers: Leftover[];
  settling: Settling;
}

/** Why a site is not yet as the step asks, in one respect. */
export function lackOf(site: Surveyed, aspect: Aspect, course: StepInForce): string | undefined {
  const { percent, weight } = goalOf(site.version, course);
  const { fault, pending } = site[aspect];
  if (!fault && aspect === 'capacity' && site.percent !== undefined && site.percent !== percent) {
    return `its capacity is ${site.percent}%, and is to be ${percent}%`;
  }
  if (!fault && aspect === 'traffic' && site.weight !== undefined && site.weight !== weight) {
    return `its weight is ${site.weight}, and is to be ${weight}`;
  }
  return pending?.message;
}

export function surveyOf(snapshot: Ruled, now: Date, results: Results): Survey {
  const course = courseOf(snapshot);
  const seen = sitesOf(snapshot);
  const settling = settlingOf(snapshot, seen, course, now);
  const learned = seen.map((site) => ({ ...site, known: knownAt(site, course, settling) }));
  const sift = (upkeep: Upkeep): Upkeep => {
    const { writes, refusal } = untilRefused(upkeep.writes, results);
    if (!refusal) return upkeep;
    const fault = { reason: 'WriteRefused', message: refusal };
    return { writes, fault, pending: upkeep.pending && fault };
  };
  const sites = learned.map((site, _, all) => {
    const others = all.filter((other) => other !== site && other.cluster === site.cluster);
    const upkeep = {
      installation: sift(keepInstalled(site, snapshot)),
      capacity: sift(keepCapacity(site, others, settling)),
      traffic: sift(keepTraffic(site, others)),
    };
    return { ...site, ...upkeep };
  });

  const waves = course?.waves ?? [];
  const current = course ? waves.findIndex((wave) => !hasReached(wave, sites, course)) : -1;
  const open = (current < 0 ? waves : waves.slice(0, current + 1)).flat();
  for (const site of sites) {
    // Installing changes the objects that Releases share, so it goes by wave too.
    if (site.version !== course?.head || course.isFinished || site.anchor || site.installation.fault)
      continue;
    const message = course.halt ?? (open.includes(site.cluster) ? undefined : 'an earlier wave comes first');
    if (message !== undefined) site.installation = { writes: [], pending: { reason: 'Waiting', message } };
  }

  const isSecured = (cluster: string) => {
    const holder = sites.findLast((site) => site.cluster === cluster);
    return (
      !holder || (holder.isInstalled && !holder.installation.fault && holder.installation.writes.length === 0)
    );
  };
  const leftovers = clearLeftovers(snapshot, { sites, course, settling }, isSecured).map((leftover) => {
    const { writes, refusal } = untilRefused(leftover.writes, results);
    return { ...leftover, writes, waitingFor: leftover.waitingFor + (refusal ? ` (${refusal})` : '') };
  });
  return { course, sites, open, isReached: !!course && current < 0, leftovers, settling };
}

function hasReached(wave: string[], sites: Surveyed[], course: StepInForce): boolean {
  const aspects = new Map<unknown, Aspect[]>([
    [course.head, ['installation', 'capacity', 'traffic']],
    [course.incumbent, ['capacity', 'traffic']],
  ]);
  return sites
    .filter(({ cluster }) => wave.includes(cluster))
    .every((site) =>
      (aspects.get(site.version) ?? []).every((aspect) => lackOf(site, aspect, course) === undefined),
    );
}
