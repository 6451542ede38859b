import type { Controller } from '../../shared/plan/controller.ts';
import type { Answer, Question } from './calls.ts';
import { observe } from './observe.ts';
import { perform } from './perform.ts';
import { plan } from './plan.ts';
import type { Snapshot } from './snapshot.ts';
import { warningsFor } from './validation/index.ts';

export const rolloutController: Controller<Snapshot, Question, Answer> = {
  observe,
  plan,
  warningsFor: (snapshot) =>
    snapshot.state === 'observed' ? [...warningsFor(snapshot), ...snapshot.unknownFields] : [],
  perform,
};
