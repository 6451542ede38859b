import { namespacedKind } from '../../kube/kinds.ts';

export const numaplaneKinds = {
  serviceRollout: namespacedKind('numaplane.numaproj.io/v1alpha1', 'ISBServiceRollout'),
  pipelineRollout: namespacedKind('numaplane.numaproj.io/v1alpha1', 'PipelineRollout'),
} as const;

/** Numaflow installs these itself. */
export const numaflowKinds = {
  service: namespacedKind('numaflow.numaproj.io/v1alpha1', 'InterStepBufferService'),
  pipeline: namespacedKind('numaflow.numaproj.io/v1alpha1', 'Pipeline'),
  vertex: namespacedKind('numaflow.numaproj.io/v1alpha1', 'Vertex', 'vertices'),
} as const;

/** What the function has the rights to attach to a service. */
export const riderKinds = {
  budget: namespacedKind('policy/v1', 'PodDisruptionBudget'),
  horizontalScaler: namespacedKind('autoscaling/v2', 'HorizontalPodAutoscaler'),
  verticalScaler: namespacedKind('autoscaling.k8s.io/v1', 'VerticalPodAutoscaler'),
} as const;
