import { numaplaneDefinitions } from '../../shared/api/numaplane/definitions.ts';
import { governed } from '../../shared/delivery/governed.ts';
import { candidatesIn } from './candidate.ts';
import { observe } from './observe.ts';
import { plan } from './plan.ts';
import type { Snapshot } from './snapshot.ts';

export const isbserviceController = governed<Snapshot, never, never>({
  observe,
  plan,
  candidatesIn,
  schemas: numaplaneDefinitions,
});
