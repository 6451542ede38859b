import {
  blockageOf,
  BLOCKS_CONTROLLER,
  overridesOf,
  qualifiedName,
  readBlocks,
} from '../../shared/blocks/index.ts';
import type { Reads } from '../../shared/kube/api.ts';
import type { KubeObject } from '../../shared/kube/object.ts';
import type { Settings } from '../../shared/runtime/settings.ts';

/** Why the Rollout is frozen, if it is. Nothing removes a Rollout's stale overrides, so they do not count against it. */
export async function readFreeze(
  reads: Reads,
  { queues }: Settings,
  { metadata }: KubeObject,
): Promise<string | undefined> {
  if (!(BLOCKS_CONTROLLER in queues)) return undefined;
  const overrides = overridesOf({ metadata });
  const blocks = await readBlocks(reads, metadata.namespace ?? '');
  const standing = blocks.filter((block) => !overrides.includes(qualifiedName(block)));
  return blockageOf({ metadata: { name: metadata.name } }, standing).message || undefined;
}
