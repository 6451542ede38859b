import { reconcilerHandler } from '../../shared/runtime/handler.ts';
import { releaseController } from './controller.ts';

export const handler = reconcilerHandler('release', releaseController);
