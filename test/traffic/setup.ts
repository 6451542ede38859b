import type { providers } from './providers.ts';
import type { stories } from './stories.ts';

export const STRATEGIES = ['blue-green', 'canary', 'dynamic'] as const;

/** What one scenario plays. */
export interface Setup {
  provider: keyof typeof providers;
  /** `dynamic` is a canary with `dynamicStableScale`. */
  strategy: (typeof STRATEGIES)[number];
  /** How long a pod serves after its deletion. */
  stopSeconds: number;
  stories: (keyof typeof stories)[];
  /** Requests a second. */
  rate: number;
  /** Absent means Towpath's default for the router. */
  settleSeconds?: number;
  /** For the Rollout's scale-down delays. Absent means their default of 30 s. */
  scaleDownSeconds?: number;
}
