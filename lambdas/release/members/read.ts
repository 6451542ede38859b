import type { Deployment, Pod, Service } from '../../../shared/api/core.ts';
import { shipperLabels } from '../../../shared/api/shipper/names.ts';
import type { ListOptions, Reads } from '../../../shared/kube/api.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import type { KubeObject } from '../../../shared/kube/object.ts';
import type { Holdings } from '../snapshot.ts';
import { anchorName, releaseOf } from './anchor.ts';

interface EndpointSlice extends KubeObject {
  endpoints?: { conditions?: { ready?: boolean }; targetRef?: { name?: string } }[] | null;
}

const narrowed = (own: ListOptions, term: string): ListOptions => ({
  ...own,
  labelSelector: `${own.labelSelector},${term}`,
});

const isStaying = ({ metadata }: KubeObject): boolean => !metadata.deletionTimestamp;

export async function readAnchors(member: Reads, own: ListOptions): Promise<KubeObject[]> {
  const maps = await member.list(kinds.configMap, narrowed(own, `!${shipperLabels.ownedBy}`));
  return maps.filter((map) => isStaying(map) && map.metadata.name === anchorName(releaseOf(map)));
}

export async function readHoldings(member: Reads, own: ListOptions): Promise<Holdings> {
  // An EndpointSlice has its Service's labels.
  const production = narrowed(own, `${shipperLabels.loadBalancer}=production`);
  const [anchors, deployments, services, pods, slices] = await Promise.all([
    readAnchors(member, own),
    member.list<Deployment>(kinds.deployment, own),
    member.list<Service>(kinds.service, production),
    member.list<Pod>(kinds.pod, own),
    member.list<EndpointSlice>(kinds.endpointSlice, production),
  ]);
  const ready = slices
    .flatMap(({ endpoints }) => endpoints ?? [])
    .filter(({ conditions }) => conditions?.ready !== false);
  return {
    anchors,
    deployments: deployments.filter(isStaying),
    services: services.filter(isStaying),
    pods: pods.filter((pod) => isStaying(pod) && !['Succeeded', 'Failed'].includes(pod.status?.phase ?? '')),
    endpoints: new Set(ready.flatMap(({ targetRef }) => targetRef?.name ?? [])),
  };
}
