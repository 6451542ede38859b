import { providers } from './providers.ts';
import type { Setup } from './setup.ts';

/** A canary waits for a promotion at each. */
export const WEIGHTS = [25, 75, 100];
export const steps = WEIGHTS.flatMap((setWeight) => [{ setWeight }, { pause: {} }]);

export const servicesOf = ({ strategy }: Setup) =>
  strategy === 'blue-green'
    ? { all: ['active', 'preview'], routed: ['active'] }
    : { all: ['stable', 'canary'], routed: ['stable', 'canary'] };

export function strategyOf({ strategy, provider, scaleDownSeconds }: Setup): object {
  const delays = { scaleDownDelaySeconds: scaleDownSeconds, abortScaleDownDelaySeconds: scaleDownSeconds };
  if (strategy === 'blue-green')
    return {
      blueGreen: {
        activeService: 'active',
        previewService: 'preview',
        autoPromotionEnabled: false,
        ...delays,
      },
    };
  return {
    canary: {
      stableService: 'stable',
      canaryService: 'canary',
      trafficRouting: providers[provider].trafficRouting,
      steps,
      ...(strategy === 'dynamic' ? { dynamicStableScale: true } : delays),
    },
  };
}
