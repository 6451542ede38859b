import type { Reads } from '../kube/api.ts';
import type { KubeObject } from '../kube/object.ts';
import type { Settings } from '../runtime/settings.ts';
import { freezeOf } from './blockage.ts';
import { BLOCKS_CONTROLLER } from './catalog.ts';
import { readBlocks } from './read.ts';

/** Why the object is frozen, if it is. */
export async function readFreeze(
  reads: Reads,
  { queues }: Settings,
  { metadata }: KubeObject,
): Promise<string | undefined> {
  if (!(BLOCKS_CONTROLLER in queues)) return undefined;
  return freezeOf({ metadata }, await readBlocks(reads, metadata.namespace ?? ''));
}
