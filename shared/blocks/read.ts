import { shipperKinds } from '../api/shipper/kinds.ts';
import { GLOBAL_BLOCKS_NAMESPACE } from '../api/shipper/rollout-block.ts';
import type { Reads } from '../kube/api.ts';
import type { KubeObject } from '../kube/object.ts';

/** The blocks that apply in a namespace. A cluster without the CRD has none. */
export async function readBlocks(reads: Pick<Reads, 'list'>, namespace: string): Promise<KubeObject[]> {
  const namespaces = [...new Set([namespace, GLOBAL_BLOCKS_NAMESPACE])];
  const lists = namespaces.map((each) => reads.list(shipperKinds.rolloutBlock, { namespace: each }));
  return (await Promise.all(lists)).flat();
}
