import type { HookOutcome } from '../../shared/api/kusionstack/run.ts';
import { kusionDefinitions } from '../../shared/api/kusionstack/definitions.ts';
import type { Controller } from '../../shared/plan/controller.ts';
import { observe } from './observe.ts';
import { type HookCall, perform } from './perform.ts';
import { plan } from './plan.ts';
import type { Snapshot } from './snapshot.ts';

export const batchController: Controller<Snapshot, HookCall, HookOutcome> = {
  observe,
  plan,
  perform,
  schemas: kusionDefinitions,
};
