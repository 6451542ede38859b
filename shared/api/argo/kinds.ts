import { clusterKind, namespacedKind } from '../../kube/kinds.ts';

export const argoKinds = {
  analysisRun: namespacedKind('argoproj.io/v1alpha1', 'AnalysisRun'),
  analysisTemplate: namespacedKind('argoproj.io/v1alpha1', 'AnalysisTemplate'),
  clusterAnalysisTemplate: clusterKind('argoproj.io/v1alpha1', 'ClusterAnalysisTemplate'),
  rollout: namespacedKind('argoproj.io/v1alpha1', 'Rollout'),
  experiment: namespacedKind('argoproj.io/v1alpha1', 'Experiment'),
} as const;
