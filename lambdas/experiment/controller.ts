import { argoKinds } from '../../shared/api/argo/kinds.ts';
import type { Newsworthy } from '../../shared/delivery/standing.ts';
import type { Controller } from '../../shared/plan/controller.ts';
import { observe } from './observe.ts';
import { plan } from './plan.ts';
import type { Snapshot } from './snapshot.ts';
import { summarizeExperiment } from './summary.ts';

export const experimentController: Controller<Snapshot> & Newsworthy<Snapshot> = {
  observe,
  plan,
  // Its analysis runs are news of the Rollout that it belongs to.
  standingsIn: (snapshot) =>
    snapshot.state === 'observed' && snapshot.rollout
      ? [
          {
            kind: argoKinds.rollout,
            object: snapshot.rollout,
            summary: summarizeExperiment(snapshot.experiment),
            versions: [],
            isGuest: true,
          },
        ]
      : [],
};
