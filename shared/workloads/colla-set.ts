import { namespacedKind } from '../kube/kinds.ts';
import type { Accessor, WorkloadCounts, WorkloadObject } from './accessor.ts';

interface CollaSet extends WorkloadObject {
  spec?: WorkloadObject['spec'] & {
    updateStrategy?: { rollingUpdate?: { byLabel?: object; byPartition?: { partition?: number } } };
  };
  status?: Partial<WorkloadCounts> & { currentRevision?: string };
}

export const collaSet: Accessor<CollaSet> = {
  kind: namespacedKind('apps.kusionstack.io/v1alpha1', 'CollaSet'),
  hasCanary: true,

  progress: ({ spec, status = {} }) => ({
    observedGeneration: status.observedGeneration ?? 0,
    stableRevision: status.currentRevision,
    updatedRevision: status.updatedRevision,
    replicas: spec?.replicas ?? 0,
    observedReplicas: status.replicas ?? 0,
    availableReplicas: status.availableReplicas ?? 0,
    updatedReplicas: status.updatedReplicas ?? 0,
    updatedReadyReplicas: status.updatedReadyReplicas ?? 0,
    updatedAvailableReplicas: status.updatedAvailableReplicas ?? 0,
  }),

  obstacle: ({ spec }) =>
    spec?.updateStrategy?.rollingUpdate?.byLabel && 'spec.updateStrategy.rollingUpdate.byLabel is set',

  partition: ({ spec }) => spec?.updateStrategy?.rollingUpdate?.byPartition?.partition ?? 0,
  withPartition: (_, partition) => ({
    spec: { updateStrategy: { rollingUpdate: { byPartition: { partition: partition || null } } } },
  }),
  fullPartition: ({ spec }) => spec?.replicas ?? 0,
};
