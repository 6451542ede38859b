import type { Pod } from '../../../shared/api/core.ts';
import { shipperLabels } from '../../../shared/api/shipper/names.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { edit, inCluster, patch } from '../../../shared/plan/writes.ts';
import {
  isCarrying,
  isEnabled,
  isOversized,
  isPodReady,
  shortfallOf,
  type Site,
  unreachable,
  type Upkeep,
} from './site.ts';

/** A ReplicaSet that shrinks removes its cheapest pods, which should be those without traffic. */
const DELETION_COST = 'controller.kubernetes.io/pod-deletion-cost';
const COST_WITH_TRAFFIC = '1';

/** Labels `count` of one Release's pods for traffic, and no others. Ready pods come first. */
export function enableOnly(cluster: string, pods: Pod[], count: number): Write[] {
  const rank = (pod: Pod) => 2 * Number(isPodReady(pod)) + Number(isEnabled(pod));
  const ranked = pods.toSorted((a, b) => rank(b) - rank(a) || (a.metadata.name < b.metadata.name ? -1 : 1));
  const writes = ranked.flatMap((pod, index) => label(cluster, pod, index < count));
  return inCluster(cluster, writes);
}

function label(cluster: string, pod: Pod, enabled: boolean): Write[] {
  if (enabled === isEnabled(pod)) return [];
  const { name, annotations } = pod.metadata;
  const isCostOurs = (annotations?.[DELETION_COST] ?? COST_WITH_TRAFFIC) === COST_WITH_TRAFFIC;
  const metadata = {
    labels: { [shipperLabels.traffic]: enabled ? 'enabled' : 'disabled' },
    ...(isCostOurs && { annotations: { [DELETION_COST]: enabled ? COST_WITH_TRAFFIC : null } }),
  };
  const reason = `${enabled ? 'give traffic to' : 'take traffic from'} pod ${name} in ${cluster}`;
  // An edit does not conflict with the kubelet, but one that adds the map could replace a map added meanwhile.
  return (annotations ? edit : patch)(kinds.pod, pod, { metadata }, { reason });
}

/** Makes sure that a ReplicaSet which shrinks keeps the pods with traffic, even those that Shipper labelled. */
export const spare = (cluster: string, pods: Pod[]): Write[] =>
  pods
    .filter((pod) => isEnabled(pod) && pod.metadata.annotations?.[DELETION_COST] === undefined)
    .flatMap((pod) => {
      const metadata = { annotations: { [DELETION_COST]: COST_WITH_TRAFFIC } };
      const reason = `mark pod ${pod.metadata.name} in ${cluster} as one to keep`;
      return inCluster(cluster, patch(kinds.pod, pod, { metadata }, { reason }));
    });

/** Whether no more of its pods have traffic than should. */
export const isDrained = ({ problem, listed, share, replicas }: Site): boolean =>
  problem === undefined &&
  listed.every(isEnabled) &&
  (listed.length <= share || (share > 0 && share === replicas));

/** `others` are the other Releases in the same cluster. */
export function keepTraffic(site: Site, others: Site[]): Upkeep {
  const { cluster, pods, share, serving } = site;
  const waiting = (reason: string, message: string, writes: Write[] = []) => ({
    writes,
    pending: { reason, message },
  });
  if (site.weight === undefined || site.problem !== undefined) {
    return unreachable(site) ?? waiting('InProgress', 'it has no weight here');
  }

  const writes = enableOnly(cluster, pods, toEnable(site, others));
  if (writes.length > 0) return waiting('InProgress', 'pods are being labelled', writes);
  const count = `${serving} pods have traffic, and ${share} should`;
  const carrying = pods.filter(isCarrying).length;
  if (carrying < share) return waiting('PodsNotReady', count);
  if (serving < share) return waiting('PodsNotInEndpoints', count);
  if (site.known < share) return waiting('InProgress', 'proxies are learning of its pods');
  if (isDrained(site)) return { writes };
  return waiting('InProgress', shortfallOf(others) > 0 ? `${count} once another Release's are ready` : count);
}

function toEnable(site: Site, others: Site[]): number {
  const { pods, share, replicas } = site;
  if (share > 0 && pods.length > replicas && !isOversized(site)) {
    // A Deployment that restarts its pods removes the old ones as the new ones become ready.
    const isRestarting = new Set(pods.map(({ metadata }) => metadata.labels?.['pod-template-hash'])).size > 1;
    // Otherwise surplus pods are being removed, and any that we labelled now might be among them.
    return isRestarting && share === replicas ? pods.length : Math.max(share, pods.filter(isEnabled).length);
  }
  // A pod gives up its traffic only to a pod that is already in the Service.
  return Math.max(share, Math.min(pods.filter(isCarrying).length, share + shortfallOf(others)));
}
