import { reconcilerHandler } from '../../shared/runtime/handler.ts';
import { experimentController } from './controller.ts';

export const handler = reconcilerHandler('experiment', experimentController);
