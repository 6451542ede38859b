import { check, withMetrics } from './metrics.ts';
import { aRollout } from './rollout.ts';

export const blueGreen = aRollout({
  name: 'blue-green',
  furnish: withMetrics,
  route: (tenant) => tenant.route(['active']),
  strategy: {
    blueGreen: {
      activeService: 'active',
      previewService: 'preview',
      previewReplicaCount: 1,
      autoPromotionEnabled: false,
      prePromotionAnalysis: check,
      scaleDownDelaySeconds: 1,
      abortScaleDownDelaySeconds: 1,
    },
  },
});
