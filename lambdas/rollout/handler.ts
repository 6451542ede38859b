import { reconcilerHandler } from '../../shared/runtime/handler.ts';
import { rolloutController } from './controller.ts';

export const handler = reconcilerHandler('rollout', rolloutController);
