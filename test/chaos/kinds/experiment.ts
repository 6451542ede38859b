import { pause, via, weight } from '../../simulation/rollout/manifests.ts';
import { providers } from '../../traffic/providers.ts';
import { withMetrics } from './metrics.ts';
import { aRollout } from './rollout.ts';

const trial = {
  templates: [{ name: 'trial', specRef: 'canary', weight: 10 }],
  analyses: [{ name: 'check', templateName: 'check', requiredForCompletion: true }],
  scaleDownDelaySeconds: 0,
};

/** The Experiment's pods take production traffic, so two controllers share the promise about routes. */
export const experiment = aRollout({
  name: 'experiment',
  furnish: withMetrics,
  route: (tenant) => tenant.route(['stable', 'canary'], 'gateway'),
  strategy: {
    canary: {
      ...via.alb,
      trafficRouting: { ...via.alb.trafficRouting, ...providers.gateway.trafficRouting },
      scaleDownDelaySeconds: 1,
      abortScaleDownDelaySeconds: 1,
      steps: [{ experiment: trial }, weight(50), pause()],
    },
  },
});
