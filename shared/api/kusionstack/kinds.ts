import { namespacedKind } from '../../kube/kinds.ts';

const API_VERSION = 'rollout.kusionstack.io/v1alpha1';

export const kusionKinds = {
  /** Not Argo's kind of the same name. */
  rollout: namespacedKind(API_VERSION, 'Rollout'),
  strategy: namespacedKind(API_VERSION, 'RolloutStrategy', 'rolloutstrategies'),
  run: namespacedKind(API_VERSION, 'RolloutRun'),
  topology: namespacedKind(API_VERSION, 'TrafficTopology', 'traffictopologies'),
} as const;
