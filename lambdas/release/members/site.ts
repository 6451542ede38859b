import type { Pod } from '../../../shared/api/core.ts';
import { shipperLabels } from '../../../shared/api/shipper/names.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import type { TargetedRelease } from '../lineage.ts';
import type { Observed } from '../snapshot.ts';
import type { Cause } from '../status/conditions.ts';
import { type Footing, footingOf } from './anchor.ts';

/** One Release in one cluster: what its targets ask for there, and what is there. */
export interface Site extends Footing {
  version: TargetedRelease;
  cluster: string;
  /** Why the cluster cannot be read. The site then looks empty, which it may not be. */
  problem?: string;
  /** Each is absent until its target lists the cluster, and until then that part of the site is left alone. */
  percent?: number;
  total?: number;
  weight?: number;
  /** The Deployment's proper size. */
  replicas: number;
  /** How many of those should have traffic. */
  share: number;
  /** The pods that the Service sends traffic to now. One that has just lost its label is still among them. */
  listed: Pod[];
  /** How many of those are labelled and ready. */
  serving: number;
  /** How many of those the proxies have had time to learn of, as far as that is waited for. */
  known: number;
}

/** What one of a Release's three targets needs in one cluster, and how it stands there. */
export interface Upkeep {
  writes: Write[];
  /** Makes it not Operational. */
  fault?: Cause;
  /** Makes it not Ready. */
  pending?: Cause;
  /** What stands in the way is an object that is not watched. */
  mayMend?: true;
}

export const isPodReady = ({ status }: Pod): boolean =>
  !!status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');

export const isEnabled = ({ metadata }: Pod): boolean =>
  metadata.labels?.[shipperLabels.traffic] === 'enabled';

export const isCarrying = (pod: Pod): boolean => isEnabled(pod) && isPodReady(pod);

/** Whether its Deployment is due to shrink. */
export const isOversized = ({ deployment, replicas }: Site): boolean =>
  !!deployment && (deployment.spec.replicas ?? 1) > replicas;

export const sum = <T>(items: T[], count: (item: T) => number): number =>
  items.reduce((total, item) => total + count(item), 0);

export const replicasAt = (total: number, percent: number): number => Math.ceil((total * percent) / 100);

type Load = { replicas: number; weight?: number };

/**
 * Shipper's arithmetic, in its order, which decides the rounding. It counts the pods that should exist and not
 * those that do, so that one Release losing pods takes no traffic away from another.
 */
export function shareOf({ replicas, weight = 0 }: Load, all: Load[]): number {
  if (weight === 0) return 0;
  const percent = (weight / sum(all, (each) => each.weight ?? 0)) * 100;
  const pods = sum(all, (each) => each.replicas);
  return Math.min(replicas, replicasAt(pods, percent));
}

/** How many more pods these sites need in the Service. */
export const shortfallOf = (sites: Site[]): number =>
  sum(sites, ({ share, known }) => Math.max(0, share - known));

export const unreachable = ({ problem }: Site): Upkeep | undefined =>
  problem === undefined ? undefined : failed({ reason: 'ClusterUnreachable', message: problem });

export const failed = (cause: Cause): Upkeep => ({ writes: [], fault: cause, pending: cause });

export const sitesOf = ({ lineage, members }: Observed): Site[] =>
  [...members].flatMap(([cluster, read]) => {
    const isHere = ({ name }: { name: string }) => name === cluster;
    const sites = lineage.active
      .filter(({ clusters }) => clusters.includes(cluster))
      .map((version) => {
        const footing: Footing = read.ok
          ? footingOf(version.name, read.value)
          : { pods: [], isInstalled: false };
        const { percent, totalReplicaCount: total } = version.capacity?.spec.clusters.find(isHere) ?? {};
        const listed = footing.pods.filter(
          ({ metadata }) => read.ok && read.value.endpoints.has(metadata.name),
        );
        const serving = listed.filter(isCarrying).length;
        const isSized = percent !== undefined && total !== undefined;
        return {
          ...footing,
          ...(isSized && { percent, total }),
          version,
          cluster,
          problem: read.ok ? undefined : read.problem,
          weight: version.traffic?.spec.clusters.find(isHere)?.weight,
          replicas: isSized ? replicasAt(total, percent) : (footing.deployment?.spec.replicas ?? 0),
          listed,
          serving,
          known: serving,
        };
      });
    return sites.map((site) => ({ ...site, share: shareOf(site, sites) }));
  });
