// Manifests for KusionStack's API, shared by the simulation and the end-to-end tests.

export const API = 'rollout.kusionstack.io/v1alpha1';
export const COMMAND = 'rollout.kusionstack.io/manual-command';
export const TRIGGER = 'rollout.kusionstack.io/trigger';
export const INFO = 'rollout.kusionstack.io/progressing-info';
export const MANAGED = 'rollout.kusionstack.io/workload';

export const STATEFUL_SET = { apiVersion: 'apps/v1', kind: 'StatefulSet' };
export const COLLA_SET = { apiVersion: 'apps.kusionstack.io/v1alpha1', kind: 'CollaSet' };

export const withImage = (image: string) => ({ spec: { containers: [{ name: 'app', image }] } });

export const aWorkload = (name: string, spec: object = {}, type = STATEFUL_SET) => ({
  ...type,
  metadata: { name, labels: { tier: 'web' } },
  spec: {
    replicas: 5,
    selector: { matchLabels: { app: name } },
    template: { metadata: { labels: { app: name, tier: 'web' } }, ...withImage('app:v1') },
    ...spec,
  },
});

export const aStrategy = (fields: object) => ({
  apiVersion: API,
  kind: 'RolloutStrategy',
  metadata: { name: 'web' },
  ...fields,
});

export const inBatches = (...batches: (number | string | object)[]) => ({
  batch: { batches: batches.map((batch) => (typeof batch === 'object' ? batch : { replicas: batch })) },
});

export const stopBefore = (replicas: number | string) => ({ replicas, breakpoint: true });

export const workloadRef = (type = STATEFUL_SET) => ({
  ...type,
  match: { selector: { matchLabels: { tier: 'web' } } },
});

export const aBatchRollout = (spec: object = {}, annotations: object = {}) => ({
  apiVersion: API,
  kind: 'Rollout',
  metadata: { name: 'web', annotations },
  spec: { strategyRef: 'web', workloadRef: workloadRef(), ...spec },
});

export const aHook = (name: string, url: string, fields: object = {}) => ({
  name,
  hookTypes: ['PreBatchStepHook'],
  clientConfig: { url, periodSeconds: 1 },
  ...fields,
});
