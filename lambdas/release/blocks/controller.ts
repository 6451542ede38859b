import type { Controller } from '../../../shared/plan/controller.ts';
import { type BlockSnapshot, observe } from './observe.ts';
import { plan } from './plan.ts';

/** For keys of the kind RolloutBlock. Its part of the catalog entry is `blockUpkeep`. */
export const blocksController: Controller<BlockSnapshot> = { observe, plan };
