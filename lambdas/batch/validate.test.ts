import { aBatchRollout, aHook, inBatches, STATEFUL_SET, workloadRef } from '../../test/support/batches.ts';
import { rolloutProblems, runProblems, strategyProblems, topologyProblems } from './validate.ts';

const first = (check: (object: any) => Iterable<string>, object: object) => [...check(object)][0];
const hook = (fields: object) => ({ webhooks: [aHook('a', 'http://hooks.invalid', fields)] });
const canary = (http: object) => ({ canary: { replicas: 1, traffic: { http } } });

it.each([
  [{ batch: {} }, 'batch.batches: needs at least one batch'],
  [inBatches(...Array(101).fill(1)), 'batch.batches: has 101 entries, over the limit of 100'],
  [inBatches(1, -1), 'batch.batches[1].replicas: must be'],
  [inBatches('half'), 'but is "half"'],
  [inBatches({ replicas: 1, replicaSlidingWindow: '0%' }), 'a window of 0'],
  [{ batchV2: { batches: [] } }, 'batchV2: cannot be set beside batch'],
  [{ canaryV2: { targets: [] } }, 'canaryV2: goes with batchV2'],
  [canary({ weight: 101 }), 'canary.traffic.http.weight: must be from 0 to 100'],
  [canary({ weight: 5, matches: [{}] }), 'cannot be set beside matches'],
  [hook({ provider: 'acme' }), 'webhooks[0].provider: acme is not served'],
  [hook({ hookTypes: ['Sometimes'] }), 'Sometimes is not served'],
  [hook({ failurePolicy: 'ignore' }), 'Use Fail or Ignore'],
  [hook({ clientConfig: { url: 'ftp://hooks.invalid' } }), 'is not an http or https URL'],
  [{ webhooks: [...hook({}).webhooks, ...hook({}).webhooks] }, 'the name a is taken'],
])('refuses a strategy, and names the field (%#)', (fields, problem) => {
  expect(first(strategyProblems, { ...inBatches(1), ...fields })).toContain(problem);
});

it.each([
  [{ workloadRef: { ...workloadRef(), kind: 'ScaleRun' } }, 'ScaleRun is not served'],
  [{ workloadRef: { ...STATEFUL_SET, match: {} } }, 'spec.workloadRef.match: needs a selector or names'],
  [{ strategyRef: '' }, 'spec.strategyRef: required'],
  [{ triggerPolicy: 'Sometimes' }, 'Use Auto or Manual'],
])('refuses a Rollout (%#)', (spec, problem) => {
  expect(first(rolloutProblems, aBatchRollout(spec))).toContain(problem);
});

it.each([
  [{ backend: { kind: 'InferencePool', name: 'a' } }, 'spec.backend.kind: InferencePool is not served'],
  [{ trafficType: 'MultiCluster' }, 'spec.trafficType: MultiCluster is not served'],
  [{ routes: [{ kind: 'GRPCRoute', name: 'a' }] }, 'spec.routes[0].kind: GRPCRoute is not served'],
])('refuses a topology (%#)', (fields, problem) => {
  const spec = { workloadRef: workloadRef(), trafficType: 'InCluster', backend: { name: 'a' }, ...fields };
  expect(first(topologyProblems, { spec })).toContain(problem);
});

it('refuses a run with no batches, or with one target twice in a step', () => {
  const target = { name: 'web', replicas: 1 };
  const runOf = (...targets: object[]) => ({ spec: { targetType: STATEFUL_SET, ...inBatches({ targets }) } });
  expect(first(runProblems, { spec: { targetType: STATEFUL_SET } })).toContain('needs at least one batch');
  expect(first(runProblems, runOf(target, target))).toBe('spec.batch.batches[0].targets: web is there twice');
  expect(first(runProblems, runOf(target, { ...target, cluster: 'east' }))).toBeUndefined();
});
