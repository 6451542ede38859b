import { reconcilerHandler } from '../../shared/runtime/handler.ts';
import { isbserviceController } from './controller.ts';

export const handler = reconcilerHandler('isbservice', isbserviceController);
