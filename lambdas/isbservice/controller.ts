import { numaplaneDefinitions } from '../../shared/api/numaplane/definitions.ts';
import type { Controller } from '../../shared/plan/controller.ts';
import { observe } from './observe.ts';
import { plan } from './plan.ts';
import type { Snapshot } from './snapshot.ts';

export const isbserviceController: Controller<Snapshot> = { observe, plan, schemas: numaplaneDefinitions };
