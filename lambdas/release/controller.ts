import { applicationSchema } from '../../shared/api/shipper/application.ts';
import { shipperKinds } from '../../shared/api/shipper/kinds.ts';
import { governed } from '../../shared/delivery/governed.ts';
import { blocksController } from './blocks/controller.ts';
import type { BlockSnapshot } from './blocks/observe.ts';
import { candidatesIn } from './candidate.ts';
import { renderChart, resolveVersion } from './charts/index.ts';
import { type Charts, observe } from './observe.ts';
import { plan } from './plan.ts';
import type { Snapshot } from './snapshot.ts';

/** A key names an Application, with all that belongs to it, or a RolloutBlock. */
export const releaseControllerWith = (charts: Charts) =>
  governed<Snapshot | BlockSnapshot, never, never>({
    observe: (key, reads, settings, members) =>
      key.kind === shipperKinds.rolloutBlock.kind
        ? blocksController.observe(key, reads, settings, members)
        : observe(key, { reads, settings, members, charts }),
    candidatesIn: (snapshot) => ('state' in snapshot ? candidatesIn(snapshot) : []),
    plan: (snapshot, now, results, rules) =>
      'state' in snapshot
        ? plan(snapshot, now, results, rules)
        : blocksController.plan(snapshot, now, results),
    schemas: [{ kind: shipperKinds.application, schema: applicationSchema }],
  });

export const releaseController = releaseControllerWith({ renderChart, resolveVersion });
