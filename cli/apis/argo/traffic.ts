import { isAbortPending, isInvalid, isUpdating, revisionOf } from '../../../lambdas/rollout/summary.ts';
import type { Version } from '../../../lambdas/rollout/version.ts';
import { argoLabels } from '../../../shared/api/argo/names.ts';
import type { Rollout } from '../../../shared/api/argo/rollout.ts';
import type { Service } from '../../../shared/api/core.ts';
import { trafficReferences } from '../../../shared/catalog/rollout-references.ts';
import type { Reads } from '../../../shared/kube/api.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { lookup, readAll } from '../../../shared/kube/object-set.ts';
import { lanesOf, routingOf } from '../../../shared/traffic/lanes.ts';
import { hasRouter, routers } from '../../../shared/traffic/routers.ts';
import { count } from '../../terminal/text.ts';
import type { Retreat, View } from '../api.ts';
import { readVersions } from './reads.ts';

/** One way by which requests reach pods. */
export interface TrafficShare {
  role: 'stable' | 'canary' | 'experiments' | 'active' | 'preview' | 'by pod count';
  /** Of production traffic. */
  percent: number;
  /** The Service or subset. */
  via?: string;
  /** Absent when it picks the pods of every version. */
  hash?: string;
  hasMatchRoutes?: boolean;
}

/** Where traffic goes, read from the routers and Services themselves and not from the status. */
export async function readLanes(
  rollout: Rollout,
  versions: Version[],
  reads: Reads,
): Promise<TrafficShare[] | { problem: string }> {
  const objects = await readAll(reads, trafficReferences(rollout));
  const { namespace } = rollout.metadata;
  const behind = (name?: string) => {
    const service = name ? lookup<Service>(objects, { kind: kinds.service, namespace, name }) : undefined;
    return service && { via: `Service ${name}`, hash: service.spec.selector?.[argoLabels.podHash] };
  };

  const { blueGreen } = rollout.spec.strategy ?? {};
  if (blueGreen) {
    const [active, preview] = [behind(blueGreen.activeService), behind(blueGreen.previewService)];
    if (!active) return { problem: `Service "${blueGreen.activeService}" not found` };
    return [
      { role: 'active', percent: 100, ...active },
      ...(preview ? [{ role: 'preview', percent: 0, ...preview } as const] : []),
    ];
  }

  if (!routingOf(rollout)) {
    const total = versions.reduce((sum, version) => sum + serving(version), 0);
    return versions.filter(serving).map((version) => ({
      role: 'by pod count',
      percent: (100 * serving(version)) / total,
      hash: version.hash,
    }));
  }

  const splits = lanesOf(rollout).filter(({ config }) => hasRouter(config));
  const [problem] = splits.flatMap((routing) => routers.problem(routing, objects) ?? []);
  if (problem || splits.length === 0) return { problem: problem ?? 'trafficRouting names no router' };
  return splits.flatMap((routing): TrafficShare[] => {
    const { canaryWeights, experimentWeight, hasMatchRoutes, pointers } = routers.read(routing, objects);
    const side = (role: 'stable' | 'canary', service?: string) =>
      pointers ? { via: pointers[role].name, hash: pointers[role].hash } : behind(service);
    const canary = (100 * Math.max(...canaryWeights)) / routing.maxWeight;
    const experiments = (100 * experimentWeight) / routing.maxWeight;
    return [
      { role: 'stable', percent: 100 - canary - experiments, ...side('stable', routing.stableService) },
      { role: 'canary', percent: canary, hasMatchRoutes, ...side('canary', routing.canaryService) },
      ...(experiments > 0 ? [{ role: 'experiments', percent: experiments } as const] : []),
    ];
  });
}

/** What the ReplicaSet reports, even just after it was told to shrink: those pods are still behind the Service. */
const serving = ({ replicaSet }: Version) => replicaSet.status?.readyReplicas ?? 0;

export const percentOf = ({ percent }: Pick<TrafficShare, 'percent'>): string =>
  `${Number(percent.toPrecision(3))}%`;

export async function retreat(rollout: Rollout, { reads }: View, before: Rollout): Promise<Retreat> {
  const { status = {} } = rollout;
  if (status.stableRS !== before.status?.stableRS)
    return { overtaken: `${revisionOf(rollout)} has been promoted` };
  if (!status.abort && isUpdating(rollout)) {
    const isOlderChange =
      status.currentPodHash !== before.status?.currentPodHash &&
      rollout.metadata.generation === before.metadata.generation;
    return isOlderChange
      ? { lost: `${revisionOf(rollout)} has started` }
      : { overtaken: 'the update has been retried, or has a new template' };
  }
  if (isAbortPending(rollout))
    return {
      waitingFor: isInvalid(rollout)
        ? `the spec to be mended (${status.message})`
        : 'Towpath to act on the abort',
    };

  const versions = await readVersions(rollout, reads);
  const stable = versions.find(({ hash }) => hash === status.stableRS);
  if (!stable) return { overtaken: 'the stable ReplicaSet has been deleted' };
  const lanes = await readLanes(rollout, versions, reads);
  if ('problem' in lanes) return { waitingFor: `its traffic to be readable (${lanes.problem})` };

  const strayPods = versions.reduce((sum, version) => sum + (version === stable ? 0 : version.occupied), 0);
  const away = lanes.filter(
    ({ role, hash }) => role === 'experiments' || (hash ? hash !== stable.hash : strayPods > 0),
  );
  const percent = Math.max(0, ...away.map((lane) => lane.percent));
  const pods = `${stable.available}/${rollout.spec.replicas ?? 1} pods available`;
  if (percent > 0)
    return { waitingFor: `${percentOf({ percent })} of the traffic to return to stable, which has ${pods}` };
  if (away.some(({ hasMatchRoutes }) => hasMatchRoutes))
    return { waitingFor: 'header and mirror routes to be removed' };
  // With no router, a pod that is still starting will take traffic when it is ready.
  if (strayPods > 0 && !routingOf(rollout) && !rollout.spec.strategy?.blueGreen)
    return { waitingFor: `${count(strayPods, 'canary pod')} to go` };
  if (status.canary?.weights?.verified === false) return { waitingFor: 'AWS to confirm the weights' };
  if (stable.available === 0 && rollout.spec.replicas !== 0)
    return { waitingFor: 'a stable pod to become available' };
  return { back: `All traffic is on revision ${stable.revision}, which has ${pods}` };
}
