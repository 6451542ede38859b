import { istioKinds } from '../../../shared/traffic/routers/istio/objects.ts';
import { schemalessCrd } from '../../support/schemaless-crd.ts';
import { pause, via, weight } from '../../simulation/rollout/manifests.ts';
import { providers } from '../../traffic/providers.ts';
import { aRollout } from './rollout.ts';

/** The stable version shrinks as it loses traffic, so an abort has to wait for it to grow back. */
export const routedCanary = aRollout({
  name: 'routed-canary',
  crds: Object.values(istioKinds).map(schemalessCrd),
  route: (tenant) => tenant.route(['stable', 'canary']),
  strategy: {
    canary: {
      ...via.albAndIstio,
      trafficRouting: {
        ...via.albAndIstio.trafficRouting,
        ...providers.traefik.trafficRouting,
        managedRoutes: undefined,
      },
      dynamicStableScale: true,
      abortScaleDownDelaySeconds: 1,
      steps: [weight(25), pause('2s'), weight(75), pause()],
    },
  },
});
