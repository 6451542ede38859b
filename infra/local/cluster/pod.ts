import type { KubeObject, Meta } from '../../../shared/kube/object.ts';

export interface Container {
  name: string;
  image: string;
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

export interface PodStatus {
  phase: 'Pending' | 'Running' | 'Succeeded' | 'Failed';
  conditions?: PodCondition[];
  hostIP?: string;
  podIP?: string;
  startTime?: string;
  containerStatuses?: (Container & {
    imageID: string;
    ready: boolean;
    started: boolean;
    restartCount: number;
    state: ContainerState;
  })[];
}

/** The parts of a Pod that the simulated kubelet reads. */
export interface Pod extends KubeObject {
  metadata: Meta & { finalizers?: string[]; deletionGracePeriodSeconds?: number };
  spec: {
    nodeName?: string;
    restartPolicy: 'Always' | 'OnFailure' | 'Never';
    containers: Container[];
    readinessGates?: { conditionType: string }[];
    schedulingGates?: unknown[];
  };
  status: PodStatus;
}
