import { namespacedKind } from '../../kube/kinds.ts';

export const argoKinds = {
  rollout: namespacedKind('argoproj.io/v1alpha1', 'Rollout'),
} as const;
