import { shipperKinds } from '../api/shipper/kinds.ts';
import { GLOBAL_BLOCKS_NAMESPACE } from '../api/shipper/rollout-block.ts';
import type { Access, ControllerEntry } from './entry.ts';
import { itself, type WakeRule, type Watch } from './watch.ts';
import { overridesOf } from '../delivery/blocks.ts';

/** For a controller that obeys blocks: one that comes or goes wakes every root in its scope. */
export const blockWatch: Watch = {
  kind: shipperKinds.rolloutBlock,
  wakes: [],
  wakesNamespace: { everywhereFrom: GLOBAL_BLOCKS_NAMESPACE },
  fingerprint: ({ spec }) => spec,
};

export const blockAccess: Access = { kind: shipperKinds.rolloutBlock, verbs: ['list'], why: 'obey blocks' };

/** The blocks that an object overrides, whether or not they exist. */
const overridden: WakeRule = (metadata) =>
  overridesOf({ metadata }).flatMap((override) => {
    const [, namespace, name] = /^([^/]+)\/([a-z0-9][a-z0-9.-]*)$/.exec(override) ?? [];
    const applies = namespace === metadata.namespace || namespace === GLOBAL_BLOCKS_NAMESPACE;
    return name && applies ? [{ kind: shipperKinds.rolloutBlock, namespace, name }] : [];
  });

const overriders = [shipperKinds.application, shipperKinds.release];

/** For the one controller that reconciles blocks themselves. */
export const blockUpkeep: Pick<ControllerEntry, 'roots' | 'watches' | 'access'> = {
  roots: [shipperKinds.rolloutBlock],
  watches: [
    { kind: shipperKinds.rolloutBlock, wakes: [itself], metadataOnly: true },
    ...overriders.map((kind): Watch => ({
      kind,
      wakes: [overridden],
      metadataOnly: true,
      fingerprint: () => true,
    })),
  ],
  access: [
    { kind: shipperKinds.rolloutBlock, verbs: ['get', 'patch'], why: 'record who overrides a block' },
    ...overriders.map((kind): Access => ({
      kind,
      verbs: ['list', 'patch'],
      why: 'remove overrides of a block that is gone',
    })),
  ],
};
