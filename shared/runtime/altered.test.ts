import { alterationOf } from './altered.ts';

const routes = (...weights) => ({ spec: { route: weights.map((weight) => ({ weight })) } });
const annotated = (weight) => ({
  metadata: { annotations: { 'nginx.ingress.kubernetes.io/canary-weight': weight } },
});
const pods = (weight) => ({ spec: { template: { affinity: [{ weight }] } } });

it.each([
  [{ spec: { replicas: 10 } }, { spec: { replicas: 3 } }, 'spec.replicas was stored as 3, not the 10'],
  [{ spec: { partition: 3 } }, { spec: { partition: 0 } }, 'spec.partition was stored as 0, not the 3'],
  [routes(80, 20), routes(80, 0), 'spec.route.1.weight was stored as 0, not the 20'],
  [annotated('50'), annotated('10'), 'canary-weight was stored as "10", not the "50"'],
])('says what was asked and what was stored (%#)', (asked, stored, message) => {
  expect(alterationOf({ op: 'create', object: asked }, stored)).toMatch(message);
  expect(alterationOf({ op: 'patch', patch: asked }, stored)).toMatch(message);
});

it.each([
  ['a default', { spec: { replicas: null } }, { spec: { replicas: 1 } }],
  ['a zero that is left out', { spec: { replicas: 0 } }, { spec: {} }],
  ['a quantity', { spec: { cpu: 0.5, memory: '1024Mi' } }, { spec: { cpu: '500m', memory: '1Gi' } }],
  ['a pod template', pods(1), pods(2)],
  ['a list that gained an item', routes(100), routes(0, 100)],
])('takes no notice of %s', (_, asked, stored) => {
  expect(alterationOf({ op: 'patch', patch: asked }, stored)).toBeUndefined();
});
