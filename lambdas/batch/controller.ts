import { kusionDefinitions } from '../../shared/api/kusionstack/definitions.ts';
import type { HookOutcome } from '../../shared/api/kusionstack/run.ts';
import { governed } from '../../shared/delivery/governed.ts';
import { candidatesIn } from './candidate.ts';
import { observe } from './observe.ts';
import { type HookCall, perform } from './perform.ts';
import { plan } from './plan.ts';
import type { Snapshot } from './snapshot.ts';

export const batchController = governed<Snapshot, HookCall, HookOutcome>({
  observe,
  plan,
  candidatesIn,
  perform,
  schemas: kusionDefinitions,
});
