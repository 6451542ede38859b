import { namespacedKind } from '../kube/kinds.ts';
import { type Accessor, MAX_PARTITION, partitionPatch, type WorkloadObject } from './accessor.ts';

interface PodDecoration extends WorkloadObject {
  spec?: WorkloadObject['spec'] & {
    updateStrategy?: { rollingUpdate?: { selector?: object; partition?: number } };
  };
  status?: {
    observedGeneration?: number;
    currentRevision?: string;
    updatedRevision?: string;
    matchedPods?: number;
    updatedPods?: number;
    updatedReadyPods?: number;
    updatedAvailablePods?: number;
  };
}

/** It changes other workloads' pods, so its size is however many it matches. */
export const podDecoration: Accessor<PodDecoration> = {
  kind: namespacedKind('apps.kusionstack.io/v1alpha1', 'PodDecoration'),
  hasCanary: false,

  progress: ({ status = {} }) => ({
    observedGeneration: status.observedGeneration ?? 0,
    stableRevision: status.currentRevision,
    updatedRevision: status.updatedRevision,
    replicas: status.matchedPods ?? 0,
    observedReplicas: status.matchedPods ?? 0,
    availableReplicas: status.updatedAvailablePods ?? 0,
    updatedReplicas: status.updatedPods ?? 0,
    updatedReadyReplicas: status.updatedReadyPods ?? 0,
    updatedAvailableReplicas: status.updatedAvailablePods ?? 0,
  }),

  obstacle: ({ spec }) =>
    spec?.updateStrategy?.rollingUpdate?.selector && 'spec.updateStrategy.rollingUpdate.selector is set',

  partition: ({ spec }) => spec?.updateStrategy?.rollingUpdate?.partition ?? 0,
  withPartition: ({ spec }, partition) => partitionPatch(spec?.updateStrategy?.rollingUpdate, partition),
  fullPartition: () => MAX_PARTITION,
};
