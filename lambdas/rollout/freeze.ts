import { BLOCKS_CONTROLLER, freezeOf, readBlocks } from '../../shared/blocks/index.ts';
import type { Reads } from '../../shared/kube/api.ts';
import type { KubeObject } from '../../shared/kube/object.ts';
import type { Settings } from '../../shared/runtime/settings.ts';

/** Why the Rollout is frozen, if it is. */
export async function readFreeze(
  reads: Reads,
  { queues }: Settings,
  { metadata }: KubeObject,
): Promise<string | undefined> {
  if (!(BLOCKS_CONTROLLER in queues)) return undefined;
  return freezeOf({ metadata }, await readBlocks(reads, metadata.namespace ?? ''));
}
