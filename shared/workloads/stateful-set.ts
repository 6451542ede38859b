import { kinds } from '../kube/kinds.ts';
import { isControlledBy } from '../kube/object.ts';
import { type Accessor, partitionPatch, type WorkloadObject } from './accessor.ts';

interface StatefulSet extends WorkloadObject {
  spec?: WorkloadObject['spec'] & {
    updateStrategy?: { type?: string; rollingUpdate?: { partition?: number } };
  };
  status?: {
    observedGeneration?: number;
    currentRevision?: string;
    updateRevision?: string;
    replicas?: number;
    readyReplicas?: number;
    availableReplicas?: number;
    currentReplicas?: number;
    updatedReplicas?: number;
  };
}

const partition = ({ spec }: StatefulSet) => spec?.updateStrategy?.rollingUpdate?.partition ?? 0;

export const statefulSet: Accessor<StatefulSet> = {
  kind: kinds.statefulSet,
  hasCanary: true,

  progress({ spec, status = {} }) {
    const { replicas = 0, readyReplicas = 0, availableReplicas = 0 } = status;
    const { currentRevision, updateRevision, currentReplicas = 0, updatedReplicas = 0 } = status;
    // The status does not say which pods are ready, so every old one is presumed to be. After a second change of
    // template, some old pods are of neither revision.
    const old = Math.max(
      currentRevision === updateRevision ? 0 : currentReplicas,
      replicas - updatedReplicas,
    );
    const updatedAmong = (pods: number) => Math.min(Math.max(pods - old, 0), updatedReplicas);
    return {
      observedGeneration: status.observedGeneration ?? 0,
      stableRevision: currentRevision,
      updatedRevision: updateRevision,
      replicas: spec?.replicas ?? 0,
      observedReplicas: replicas,
      availableReplicas,
      updatedReplicas,
      updatedReadyReplicas: updatedAmong(readyReplicas),
      updatedAvailableReplicas: updatedAmong(availableReplicas),
    };
  },

  obstacle({ spec }) {
    const type = spec?.updateStrategy?.type ?? 'RollingUpdate';
    return type === 'RollingUpdate' ? undefined : `spec.updateStrategy.type is ${type}, not RollingUpdate`;
  },

  partition,
  withPartition: ({ spec }, value) => partitionPatch(spec?.updateStrategy?.rollingUpdate, value),
  fullPartition: ({ spec }) => spec?.replicas ?? 0,

  // Kubernetes replaces no pod while one is unready, even if that one is the pod to replace.
  strays: {
    arePossible: ({ metadata, status = {} }) =>
      status.observedGeneration === metadata.generation &&
      (status.updatedReplicas ?? 0) < (status.replicas ?? 0) &&
      ((status.readyReplicas ?? 0) < (status.replicas ?? 0) ||
        status.currentRevision === status.updateRevision),

    among(object, pods) {
      const { currentRevision, updateRevision } = object.status ?? {};
      // While all of a new revision is held back, they stand in nobody's way.
      if (currentRevision !== updateRevision && partition(object) >= (object.spec?.replicas ?? 0)) return [];
      return pods.filter((pod) => {
        const revision = pod.metadata.labels?.['controller-revision-hash'];
        const isAbandoned = revision !== currentRevision && revision !== updateRevision;
        return isControlledBy(pod, object) && !pod.metadata.deletionTimestamp && isAbandoned;
      });
    },
  },
};
