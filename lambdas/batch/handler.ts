import { reconcilerHandler } from '../../shared/runtime/handler.ts';
import { batchController } from './controller.ts';

export const handler = reconcilerHandler('batch', batchController);
