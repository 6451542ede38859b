import type { RiskyFields } from './risk.ts';
import type { Schedule } from './schedule.ts';

// What holds where no ConfigMap says otherwise.

export interface ChildRules {
  fields: RiskyFields;
  schedule: Schedule;
}

const shallow = (...paths: string[]) => paths.map((path) => ({ path: `spec.${path}` }));
const deep = (...paths: string[]) => shallow(...paths).map((field) => ({ ...field, includeSubfields: true }));

export const serviceDefaults: ChildRules = {
  schedule: { delay: 0, end: 0, period: 0, interval: 10 },
  fields: {
    recreate: [
      ...shallow('jetstream', 'jetstream.replicas', 'redis', 'redis.native.replicas'),
      ...deep('jetstream.persistence', 'redis.native.persistence'),
    ],
    dataLoss: [
      ...shallow('jetstream.version', 'redis.native.version'),
      ...shallow(...['url', 'sentinelUrl', 'masterName'].map((field) => `redis.external.${field}`)),
    ],
  },
};

const OF_A_VERTEX = ['name', 'source', 'udf', 'sink', 'partitions', 'volumes', 'sidecars', 'initContainers'];
const ENVIRONMENTS = ['containerTemplate', 'initContainerTemplate'].flatMap((container) => [
  `${container}.env`,
  `${container}.envFrom`,
]);

export const pipelineDefaults: ChildRules = {
  schedule: { delay: 10, end: 200, period: 60, interval: 10 },
  fields: {
    dataLoss: deep(
      'edges',
      'sideInputs',
      'templates',
      ...[...OF_A_VERTEX, ...ENVIRONMENTS].map((field) => `vertices.${field}`),
    ),
  },
};
