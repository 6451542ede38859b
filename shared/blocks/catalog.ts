import { shipperKinds } from '../api/shipper/kinds.ts';
import { GLOBAL_BLOCKS_NAMESPACE } from '../api/shipper/rollout-block.ts';
import type { Access } from '../catalog/entry.ts';
import type { Watch } from '../catalog/watch.ts';

/** For a controller that obeys blocks: one that comes or goes wakes every root in its scope. */
export const blockWatch: Watch = {
  kind: shipperKinds.rolloutBlock,
  wakes: [],
  wakesNamespace: { everywhereFrom: GLOBAL_BLOCKS_NAMESPACE },
  fingerprint: ({ spec }) => spec,
};

export const blockAccess: Access = { kind: shipperKinds.rolloutBlock, verbs: ['list'], why: 'obey blocks' };
