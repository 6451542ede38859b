import type { NewObject } from '../../../shared/kube/object.ts';

export type Strategy = 'progressive' | 'pause-and-drain' | 'no-strategy';

/** Scenarios use the short names. Numaflow does not know `bad`, and the stand-in never gets `slow` ready. */
export const VERSIONS = {
  1: '2.10.11',
  2: '2.10.17',
  3: '2.10.29',
  good: '2.12.7',
  bad: '2.10.99',
  slow: '2.9.15',
};

/** The sandbox's word for an image that crashes. */
const CRASHING = ':failing';

/** The short name of a version or an image. */
export const nickname = (value: string | undefined): string | undefined =>
  Object.entries(VERSIONS).find(([, version]) => version === value)?.[0] ?? value?.replace(CRASHING, '');

const REDUCER = { window: { fixed: { length: '60s' } }, keyed: true };

/** The ways in which the vertex `work` can be run. */
const SHAPES = {
  map: {},
  manual: { scale: { disabled: true } },
  partitioned: { partitions: 2 },
  ordered: { partitions: 2, ordered: { enabled: true } },
  reduce: { partitions: 2, groupBy: { ...REDUCER, storage: { emptyDir: {} } } },
  durableReduce: {
    partitions: 2,
    groupBy: { ...REDUCER, storage: { persistentVolumeClaim: { volumeSize: '1Gi' } } },
  },
};

export interface ServiceOptions {
  /** Changing it can lose data. */
  version?: string;
  /** Changing it recreates the service. With null it has no volumes. */
  volume?: string | null;
  replicas?: number;
  /** Changing it is harmless. */
  memory?: string;
  force?: boolean;
  schedule?: string;
  labels?: Record<string, string>;
  riders?: object[];
}

export interface PipelineOptions {
  /**
   * Changing it can lose data. Its beginning chooses a behaviour. With `invalid` Numaflow refuses the spec, with `bad`
   * the pods crash, and with `stuck` they are healthy but drain nothing.
   */
  image?: string;
  shape?: keyof typeof SHAPES;
  /** The name of the last vertex. Changing it drops a buffer. */
  sink?: string;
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
        version: VERSIONS[version] ?? version,
        replicas: more.replicas,
        persistence: volume ? { volumeSize: volume } : undefined,
        containerTemplate: { resources: { limits: { memory } } },
      },
    },
  },
  strategy: { progressive: { assessmentSchedule: more.schedule, forcePromote: more.force } },
  riders: more.riders,
});

function work({ image = 'v1', pods, shape = 'map' }: PipelineOptions) {
  const { groupBy, ...fields }: any = SHAPES[shape];
  const container = { image: image.startsWith('bad') ? image + CRASHING : image };
  const scale = pods && !groupBy && !fields.ordered ? { min: pods, max: 10 } : undefined;
  return { name: 'work', udf: { container, groupBy }, scale, ...fields };
}

export const pipelineSpec = ({ service = 'buffer', sink = 'out', ...more }: PipelineOptions) => ({
  pipeline: {
    metadata: { labels: more.labels },
    spec: {
      interStepBufferServiceName: service,
      lifecycle: {
        desiredPhase: more.paused ? 'Paused' : undefined,
        pauseGracePeriodSeconds: more.graceSeconds,
        deletionGracePeriodSeconds: more.graceSeconds && 1,
      },
      vertices: [
        { name: 'in', source: { http: {} }, scale: more.sourceOff ? { max: 0 } : undefined },
        work(more),
        { name: sink, sink: { log: {} } },
      ],
      edges: [
        { from: 'in', to: 'work' },
        { from: 'work', to: sink },
        ...(more.image?.startsWith('invalid') ? [{ from: 'work', to: 'nowhere' }] : []),
      ],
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
