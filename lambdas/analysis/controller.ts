import type { Measurement } from '../../shared/api/argo/analysis.ts';
import type { Controller } from '../../shared/runtime/controller.ts';
import { observe, type Snapshot } from './observe.ts';
import { type Order, perform } from './perform.ts';
import { plan } from './plan.ts';

export const analysisController: Controller<Snapshot, Order, Measurement> = { observe, plan, perform };
