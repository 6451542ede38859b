import { pause, weight } from '../../simulation/rollout/manifests.ts';
import { aRollout } from './rollout.ts';

export const basicCanary = aRollout({
  name: 'basic-canary',
  route: (tenant) => tenant.routeToEveryPod(),
  strategy: {
    canary: { maxSurge: 2, maxUnavailable: 0, steps: [weight(25), pause('2s'), weight(50), pause()] },
  },
});
