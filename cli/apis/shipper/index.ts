import { clusterSchema } from '../../../shared/api/shipper/cluster.ts';
import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { rolloutBlockSchema } from '../../../shared/api/shipper/rollout-block.ts';
import type { Api } from '../api.ts';
import { application, release } from './subjects.ts';

export const shipper: Api = {
  name: 'Shipper',
  subjects: [application, release],
  controllers: { release: async (options) => (await import('./charts.ts')).controllerFor(options) },
  supporting: [
    { kind: shipperKinds.cluster, schema: clusterSchema },
    { kind: shipperKinds.rolloutBlock, schema: rolloutBlockSchema },
  ],
  unserved: [],
  image: /bookingcom\/shipper(-app|-mgmt)?[:@]/,
  review: async (...given) => (await import('./charts.ts')).review(...given),
};
