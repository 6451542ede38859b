import type { KubeObject, Meta } from '../../../shared/kube/object.ts';

export interface Container {
  name: string;
  image: string;
  /** On an init container, `Always` makes it a native sidecar. */
  restartPolicy?: string;
  lifecycle?: { preStop?: { sleep?: { seconds: number } } };
}

export interface PodCondition {
  type: string;
  status: string;
  lastTransitionTime?: string;
}

export type ContainerState =
  | { waiting: { reason: string; message?: string } }
  | { running: { startedAt: string } }
  | { terminated: { exitCode: number; reason: string; startedAt?: string; finishedAt?: string } };

export interface LocalContainerStatus {
  name: string;
  image: string;
  imageID: string;
  ready: boolean;
  started: boolean;
  restartCount: number;
  state: ContainerState;
}

export interface PodStatus {
  phase: 'Pending' | 'Running' | 'Succeeded' | 'Failed';
  conditions?: PodCondition[];
  hostIP?: string;
  podIP?: string;
  startTime?: string;
  initContainerStatuses?: LocalContainerStatus[];
  containerStatuses?: LocalContainerStatus[];
}

/** The parts of a Pod that the simulated kubelet reads. */
export interface LocalPod extends KubeObject {
  metadata: Meta & { finalizers?: string[]; deletionGracePeriodSeconds?: number };
  spec: {
    nodeName?: string;
    restartPolicy: 'Always' | 'OnFailure' | 'Never';
    initContainers?: Container[];
    containers: Container[];
    readinessGates?: { conditionType: string }[];
    schedulingGates?: unknown[];
  };
  status: PodStatus;
}

/** Absent for an image that is named without one. */
export const tagOfImage = (image: string): string | undefined => /^[^@]*:([\w.-]+)(@|$)/.exec(image)?.[1];
