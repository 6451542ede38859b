import type { Deployment } from '../../../shared/api/core.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { edit, inCluster } from '../../../shared/plan/writes.ts';
import type { Settling } from '../../../shared/traffic/settling.ts';
import type { Cause } from '../status/conditions.ts';
import { troubleOf } from '../status/pods.ts';
import { groupOf, isForgotten } from './settling.ts';
import {
  isCarrying,
  isOversized,
  isPodReady,
  shortfallOf,
  type Site,
  unreachable,
  type Upkeep,
} from './site.ts';
import { spare } from './traffic.ts';

/** A Deployment's status lags both its spec and its pods, so all three must agree. */
export const availableAt = ({ deployment, pods }: Site): number =>
  Math.min(
    deployment?.spec.replicas ?? 0,
    deployment?.status?.availableReplicas ?? 0,
    pods.filter(isPodReady).length,
  );

export function scale(cluster: string, deployment: Deployment, replicas: number): Write[] {
  const reason = `scale ${deployment.metadata.name} in ${cluster} from ${deployment.spec.replicas} to ${replicas}`;
  return inCluster(cluster, edit(kinds.deployment, deployment, { spec: { replicas } }, { reason }));
}

/** `others` are the other Releases in the same cluster. */
export function keepCapacity(site: Site, others: Site[], settling: Settling): Upkeep {
  const { cluster, deployment, replicas, pods } = site;
  const waiting = (message: string, writes: Write[] = []) => ({
    writes,
    pending: { reason: 'InProgress', message },
  });
  if (!deployment)
    return unreachable(site) ?? (site.percent === 0 ? { writes: [] } : waiting('there is no Deployment'));
  if (site.percent === undefined) return waiting("the chart's replica count is not known");

  if (isOversized(site)) {
    // The target was lowered when that was safe, but pods may have been lost since.
    if (pods.filter(isCarrying).length > replicas) {
      const isStandingIn = shortfallOf(others) > 0;
      return waiting(
        isStandingIn ? "its pods are standing in for another Release's" : 'pods are being labelled',
      );
    }
    if (!isForgotten(groupOf(site), settling))
      return waiting('proxies may still be using the pods that are to go');
  }
  if ((deployment.spec.replicas ?? 1) !== replicas) {
    const sparing = isOversized(site) ? spare(cluster, pods) : [];
    return waiting(
      `scaling to ${replicas}`,
      sparing.length > 0 ? sparing : scale(cluster, deployment, replicas),
    );
  }

  const { observedGeneration = 0, availableReplicas = 0 } = deployment.status ?? {};
  const isObserved = observedGeneration >= (deployment.metadata.generation ?? 0);
  const available = Math.min(availableReplicas, pods.filter(isPodReady).length);
  if (isObserved && availableReplicas === replicas && available === replicas) return { writes: [] };
  const count =
    available < replicas ? `${available} of ${replicas} pods are available` : `scaling to ${replicas}`;
  const cause = isObserved ? causeOf(site, deployment) : undefined;
  return cause
    ? { writes: [], pending: { ...cause, message: `${count}: ${cause.message}` } }
    : waiting(count);
}

function causeOf({ pods }: Site, deployment: Deployment): Cause | undefined {
  const stuck = deployment.status?.conditions?.find(({ type, status }) =>
    ['ReplicaFailure=True', 'Progressing=False'].includes(`${type}=${status}`),
  );
  if (stuck) return { reason: 'DeploymentStuck', message: stuck.message ?? stuck.type };
  const trouble = troubleOf(pods);
  return trouble === undefined ? undefined : { reason: 'PodsNotReady', message: trouble };
}
