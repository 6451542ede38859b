import { reconcilerHandler } from '../../shared/runtime/handler.ts';
import { observe } from './observe.ts';
import { plan } from './plan.ts';

export const handler = reconcilerHandler('experiment', { observe, plan });
