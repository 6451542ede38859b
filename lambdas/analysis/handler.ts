import { reconcilerHandler } from '../../shared/runtime/handler.ts';
import { analysisController } from './controller.ts';

export const handler = reconcilerHandler('analysis', analysisController);
