import type { LabelSelector, Pod, PodTemplate } from '../api/core.ts';
import type { Kind, KubeObject } from '../kube/object.ts';

export interface WorkloadObject extends KubeObject {
  spec?: { replicas?: number; selector?: LabelSelector; template?: PodTemplate };
}

/** How far a workload's pods have got. */
export interface WorkloadCounts {
  observedGeneration: number;
  stableRevision?: string;
  updatedRevision?: string;
  /** How many pods there should be. */
  replicas: number;
  /** How many there are. */
  observedReplicas: number;
  availableReplicas: number;
  updatedReplicas: number;
  updatedReadyReplicas: number;
  updatedAvailableReplicas: number;
}

/** All that differs between the kinds that can be released in batches. Every method is pure. */
export interface Accessor<T extends WorkloadObject = WorkloadObject> {
  kind: Kind;
  /** Whether a copy of it runs pods of its own. */
  hasCanary: boolean;
  progress(object: T): WorkloadCounts;
  /** Why a partition would have no effect on it. */
  obstacle(object: T): string | undefined;
  /** How many pods stay on the old revision. */
  partition(object: T): number;
  /** The merge patch that sets the partition and keeps the rest of the update strategy. */
  withPartition(object: T, partition: number): object;
  /** The partition at which no pod is updated. */
  fullPartition(object: T): number;
  /** For a kind whose controller can leave, or wait for ever on, a pod of a revision that nobody wants. */
  strays?: {
    /** Whether the pods are worth reading. */
    arePossible(object: T): boolean;
    /** Those that are due to be replaced. */
    among(object: T, pods: Pod[]): Pod[];
  };
}

/** Holds back every pod, however many there come to be. */
export const MAX_PARTITION = 2 ** 31 - 1;

/** For `rollingUpdate.partition`. A partition of 0 is written as none, and an empty `rollingUpdate` likewise. */
export function partitionPatch(rollingUpdate: object = {}, partition: number): object {
  const hasMore = Object.keys(rollingUpdate).some((field) => field !== 'partition');
  const changes = partition > 0 || hasMore ? { partition: partition || null } : null;
  return { spec: { updateStrategy: { rollingUpdate: changes } } };
}
