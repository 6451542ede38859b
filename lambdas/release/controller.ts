import { shipperKinds } from '../../shared/api/shipper/kinds.ts';
import type { Controller } from '../../shared/runtime/controller.ts';
import { blocksController } from './blocks/controller.ts';
import type { BlockSnapshot } from './blocks/observe.ts';

export const releaseController: Controller<BlockSnapshot | undefined> = {
  observe: async (key, ...rest) =>
    key.kind === shipperKinds.rolloutBlock.kind ? blocksController.observe(key, ...rest) : undefined,
  plan: (snapshot, ...rest) => (snapshot ? blocksController.plan(snapshot, ...rest) : { writes: [] }),
};
