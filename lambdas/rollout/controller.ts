import { governed } from '../../shared/delivery/governed.ts';
import type { Answer, Question } from './calls.ts';
import { candidatesIn } from './candidate.ts';
import { observe } from './observe.ts';
import { perform } from './perform.ts';
import { plan } from './plan.ts';
import type { Snapshot } from './snapshot.ts';
import { warningsFor } from './validation/index.ts';

export const rolloutController = governed<Snapshot, Question, Answer>({
  observe,
  plan,
  candidatesIn,
  warningsFor: (snapshot) =>
    snapshot.state === 'observed' ? [...warningsFor(snapshot), ...snapshot.unknownFields] : [],
  perform,
});
