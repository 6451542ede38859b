import type { Measurement } from '../../shared/api/argo/analysis.ts';
import type { Controller } from '../../shared/plan/controller.ts';
import { observe, type Snapshot } from './observe.ts';
import { type MeasurementCall, perform } from './perform.ts';
import { plan } from './plan.ts';

export const analysisController: Controller<Snapshot, MeasurementCall, Measurement> = {
  observe,
  plan,
  perform,
};
