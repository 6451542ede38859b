import type { NewObject } from '../../../shared/kube/object.ts';

export type Strategy = 'progressive' | 'pause-and-drain' | 'no-strategy';

export interface ServiceOptions {
  /** Changing it can lose data. */
  version?: string;
  /** Changing it recreates the service. */
  volume?: string;
  /** Changing it is harmless. */
  memory?: string;
  force?: boolean;
  schedule?: string;
  labels?: Record<string, string>;
  riders?: object[];
}

export interface PipelineOptions {
  /** Changing it can lose data. */
  image?: string;
  /** Of the vertex `work`. Changing it is harmless. */
  pods?: number;
  paused?: boolean;
  sourceOff?: boolean;
  graceSeconds?: number;
  service?: string;
  force?: boolean;
  schedule?: string;
  fastResume?: boolean;
  labels?: Record<string, string>;
}

export const serviceSpec = ({ version = '1', volume = '1Gi', memory = '1Gi', ...more }: ServiceOptions) => ({
  interStepBufferService: {
    metadata: { labels: more.labels },
    spec: {
      jetstream: {
        version,
        persistence: { volumeSize: volume },
        containerTemplate: { resources: { limits: { memory } } },
      },
    },
  },
  strategy: { progressive: { assessmentSchedule: more.schedule, forcePromote: more.force } },
  riders: more.riders,
});

export const pipelineSpec = ({ image = 'v1', pods, service = 'buffer', ...more }: PipelineOptions) => ({
  pipeline: {
    metadata: { labels: more.labels },
    spec: {
      interStepBufferServiceName: service,
      lifecycle: {
        desiredPhase: more.paused ? 'Paused' : undefined,
        pauseGracePeriodSeconds: more.graceSeconds,
      },
      vertices: [
        { name: 'in', source: { http: {} }, scale: more.sourceOff ? { max: 0 } : undefined },
        { name: 'work', udf: { container: { image } }, scale: pods && { min: pods, max: 10 } },
      ],
      edges: [{ from: 'in', to: 'work' }],
    },
  },
  strategy: {
    progressive: { assessmentSchedule: more.schedule, forcePromote: more.force },
    ppnd: { fastResume: more.fastResume },
  },
});

export const strategyConfig = (namespace: string, upgradeStrategy: string): NewObject => ({
  metadata: {
    namespace,
    name: 'numaplane',
    labels: { 'numaplane.numaproj.io/config': 'namespace-level-config' },
  },
  data: { upgradeStrategy },
});

export const aBudgetRider = (maxUnavailable: number, progressive = false) => ({
  progressive,
  definition: {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name: 'extra' },
    spec: { maxUnavailable, selector: { matchLabels: { for: '{{.isbsvc-name}}' } } },
  },
});

export const aScalerRider = {
  definition: {
    apiVersion: 'autoscaling/v2',
    kind: 'HorizontalPodAutoscaler',
    metadata: { name: 'scaler' },
    spec: {
      maxReplicas: 5,
      scaleTargetRef: { apiVersion: 'apps/v1', kind: 'StatefulSet', name: '{{.isbsvc-name}}-js' },
    },
  },
};
