import type { Controller } from '../../shared/plan/controller.ts';
import { observe } from './observe.ts';
import { plan } from './plan.ts';
import type { Snapshot } from './snapshot.ts';

export const experimentController: Controller<Snapshot> = { observe, plan };
