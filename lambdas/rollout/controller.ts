import type { Controller } from '../../shared/runtime/controller.ts';
import type { Verdict, Verification } from '../../shared/traffic/verification.ts';
import { observe } from './observe.ts';
import { plan } from './plan.ts';
import type { Snapshot } from './snapshot.ts';
import { warningsFor } from './validation/index.ts';

export const rolloutController: Controller<Snapshot, Verification, Verdict> = {
  observe,
  plan,
  warningsFor: (snapshot) => (snapshot.state === 'observed' ? warningsFor(snapshot) : []),
  async perform(call, ports) {
    const { verify } = await import('../../shared/traffic/verify-alb.ts');
    return verify(call, ports);
  },
};
