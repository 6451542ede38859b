import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { GLOBAL_BLOCKS_NAMESPACE } from '../../../shared/api/shipper/rollout-block.ts';
import { overridesOf } from '../../../shared/delivery/blocks.ts';
import type { Reads } from '../../../shared/kube/api.ts';
import type { Kind, KubeObject } from '../../../shared/kube/object.ts';
import type { Key } from '../../../shared/plan/key.ts';
import { coversNamespace, namespacesToRead } from '../../../shared/plan/scope.ts';
import type { Settings } from '../../../shared/plan/settings.ts';

export interface BlockSnapshot {
  /** As an override names it. */
  name: string;
  /** Absent when there is no such block. */
  block?: KubeObject;
  /** Those that override it. */
  applications: KubeObject[];
  releases: KubeObject[];
}

export async function observe(key: Key, reads: Reads, { scope }: Settings): Promise<BlockSnapshot> {
  const name = `${key.namespace}/${key.name}`;
  if (!coversNamespace(scope, key.namespace)) return { name, applications: [], releases: [] };

  async function overriders(kind: Kind): Promise<KubeObject[]> {
    const namespaces =
      key.namespace === GLOBAL_BLOCKS_NAMESPACE ? namespacesToRead(scope, kind) : [key.namespace];
    const lists = await Promise.all(
      namespaces.map((namespace) => reads.list(kind, { namespace, metadataOnly: true })),
    );
    return lists.flat().filter((object) => overridesOf(object).includes(name));
  }
  const [applications, releases] = await Promise.all([
    overriders(shipperKinds.application),
    overriders(shipperKinds.release),
  ]);
  // Read last, or a block and its first override, both made meanwhile, would look like a leftover.
  const block = await reads.get({
    kind: shipperKinds.rolloutBlock,
    namespace: key.namespace,
    name: key.name,
  });
  return { name, block, applications, releases };
}
