import type { RolloutStatus } from '../api/argo/rollout.ts';

/** A question for AWS: has the load balancer caught up with what the cluster says? */
export type Verification =
  | {
      check: 'weights';
      namespace: string;
      ingresses: string[];
      servicePort: number;
      stableService: string;
      canaryService: string;
      /** The weight that each Service's target group should have, experiments included. */
      weights: Record<string, number>;
    }
  /** Whether the Service's pods with this hash are healthy targets in every target group bound to it. */
  | {
      check: 'targets';
      namespace: string;
      service: string;
      hash: string;
      /** How many it must have by now: one for each Ingress whose action lists it. Without this, none will do. */
      targetGroups?: number;
    };

export interface VerificationResult {
  verified: boolean;
  /** What was found, or what is still missing. */
  message: string;
  /** From a check of weights: the load balancer and target groups behind each Ingress. */
  albs?: RolloutStatus['albs'];
}
