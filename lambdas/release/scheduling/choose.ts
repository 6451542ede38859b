import xxhash from 'xxhash-wasm';
import type { Cluster } from '../../../shared/api/shipper/cluster.ts';
import type { Environment } from '../../../shared/api/shipper/environment.ts';
import type { Cause } from '../status/conditions.ts';

const hasher = await xxhash();

export type Choice = { ok: true; clusters: string[] } | ({ ok: false } & Cause);

/** Exactly Shipper's, so that an Application stays in its clusters. The highest is preferred. */
export function scoreOf(application: string, { metadata, spec }: Cluster): number {
  const { weight = 100, identity = metadata.name } = spec.scheduler ?? {};
  return -weight * Math.log(Number(hasher.h64(application + identity)) / 2 ** 64);
}

export function chooseClusters(
  application: string,
  { regions, capabilities = [] }: Environment['clusterRequirements'],
  clusters: Cluster[],
): Choice {
  const refuse = (reason: string, message: string): Choice => ({ ok: false, reason, message });
  if (regions.every(({ replicas }) => replicas === 0)) {
    return refuse('NoRegionsSpecified', 'clusterRequirements.regions asks for no cluster');
  }
  const repeated = capabilities.find((name, index) => capabilities.indexOf(name) < index);
  if (repeated !== undefined) {
    return refuse(
      'DuplicateCapabilityRequirement',
      `clusterRequirements.capabilities has ${JSON.stringify(repeated)} twice`,
    );
  }

  const ranked = clusters
    .filter(({ spec }) => !spec.scheduler?.unschedulable)
    .sort((a, b) => scoreOf(application, b) - scoreOf(application, a));
  const chosen = new Set<string>();
  for (const { name, replicas = 1 } of regions) {
    const inRegion = ranked.filter(({ spec }) => spec.region === name);
    const capable = inRegion.filter(({ spec }) =>
      capabilities.every((each) => spec.capabilities?.includes(each)),
    );
    const asked = `region ${JSON.stringify(name)} needs ${replicas} ${replicas === 1 ? 'cluster' : 'clusters'}`;
    if (inRegion.length < replicas) {
      return refuse(
        'NotEnoughClustersInRegion',
        `${asked}, and has ${inRegion.length} that can be scheduled`,
      );
    }
    if (capable.length < replicas) {
      return refuse(
        'NotEnoughCapableClustersInRegion',
        `${asked} with ${capabilities.join(', ')}, and has ${capable.length}`,
      );
    }
    for (const { metadata } of capable.slice(0, replicas)) chosen.add(metadata.name);
  }
  return { ok: true, clusters: [...chosen].sort() };
}
