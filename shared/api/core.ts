import type { z } from 'zod';
import type { KubeObject } from '../kube/object.ts';
import type { labelSelector } from './fields.ts';

// The parts of built-in kinds that planners read. The API server has validated them, so they need no schema.

export type LabelSelector = z.infer<typeof labelSelector>;

export interface PodTemplate {
  metadata?: { labels?: Record<string, string>; annotations?: Record<string, string> };
  spec?: Record<string, unknown>;
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
}

interface WorkloadSpec {
  replicas?: number;
  minReadySeconds?: number;
  selector: LabelSelector;
  template: PodTemplate;
}

/** A count of zero may be absent. */
interface WorkloadStatus {
  observedGeneration?: number;
  replicas?: number;
  readyReplicas?: number;
  availableReplicas?: number;
  conditions?: Condition[];
}

export interface ReplicaSet extends KubeObject {
  spec: WorkloadSpec;
  status?: WorkloadStatus;
}

export interface Deployment extends KubeObject {
  spec: WorkloadSpec & { paused?: boolean };
  status?: WorkloadStatus & { updatedReplicas?: number };
}

export interface Pod extends KubeObject {
  spec: { nodeName?: string };
  status?: { phase?: string; podIP?: string; conditions?: Condition[] };
}

export interface EndpointSlice extends KubeObject {
  endpoints: { conditions?: { ready?: boolean } }[] | null;
}

export interface Service extends KubeObject {
  spec: {
    selector?: Record<string, string>;
    ports?: { name?: string; port: number; targetPort?: number | string; protocol?: string }[];
  };
}

/** A condition as Argo's kinds store it. */
export type TimedCondition = Required<Condition> & { lastUpdateTime: string };
