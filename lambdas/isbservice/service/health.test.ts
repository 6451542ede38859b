import { serviceHealth, unfitness } from './health.ts';

const aService = (phase?: string, status?: string, reason?: string, observedGeneration = 2): any => ({
  metadata: { name: 'buffer-0', generation: 2 },
  status: {
    phase,
    observedGeneration,
    conditions: status ? [{ type: 'ChildrenResourcesHealthy', status, reason }] : [],
  },
});

const servers = (status = {}) => ({
  metadata: { name: 'js', generation: 2, labels: { 'numaflow.numaproj.io/isbsvc-name': 'buffer-0' } },
  spec: { replicas: 3 },
  status: { observedGeneration: 2, updatedReplicas: 3, ...status },
});

const sceneWith = (...statefulSets: object[]): any => ({ statefulSets });

it.each([
  ['True Successful', undefined, aService('Running', 'True')],
  ['True Successful', undefined, aService('Running')],
  ['False Progressing', false, aService('Running', 'False', 'Progressing')],
  ['False Progressing', false, aService('Running', 'True', 'Healthy', 1)],
  ['False ISBSvcFailed', true, aService('Failed')],
  ['False ISBSvcFailed', true, aService('Failed', 'False', 'Unavailable')],
  ['False ISBSvcFailed', true, aService('Running', 'False', 'PodCrashLoopBackOff')],
  ['False ISBSvcFailed', false, aService('Running', 'False', 'Unavailable')],
  ['False ISBSvcFailed', false, aService('Running', 'False', 'GetStatefulSetFailed')],
  ['False ISBSvcPending', false, aService('Pending')],
  ['False ISBSvcPending', false, aService('Running', 'Unknown')],
  ['Unknown ISBSvcUnknown', false, aService()],
])('reports %s, and that a trial has failed is %s (%#)', (health, hasFailed, service) => {
  const scene = sceneWith(servers());
  expect(serviceHealth(scene, service).slice(0, 2).join(' ')).toBe(health);
  expect(unfitness(scene, service)?.hasFailed).toBe(hasFailed);
});

it.each([
  ['buffer-0 has 0 StatefulSets, and should have one', []],
  ['buffer-0 has 2 StatefulSets, and should have one', [servers(), servers()]],
  ['StatefulSet js has pods to update', [servers({ updatedReplicas: 2 })]],
  ['StatefulSet js has pods to update', [servers({ observedGeneration: 1 })]],
])('is not settled while %s (%#)', (message, statefulSets) => {
  expect(serviceHealth(sceneWith(...statefulSets), aService('Running'))).toEqual([
    'False',
    'Progressing',
    message,
  ]);
});
