import { argoLabels } from '../api/argo/names.ts';
import { argoKinds } from '../api/argo/kinds.ts';
import { kinds } from '../kube/kinds.ts';
import { inScope, namespacesToRead } from './scope.ts';

const object = (namespace?: string, instance?: string) => ({
  metadata: {
    name: 'web',
    namespace,
    labels: instance === undefined ? {} : { [argoLabels.instanceId]: instance },
  },
});

it.each([
  ['an unlabelled Rollout, by default', {}, argoKinds.rollout, object('shop'), true],
  ['a labelled Rollout, by default', {}, argoKinds.rollout, object('shop', 'blue'), false],
  ['a Rollout with an empty label, by default', {}, argoKinds.rollout, object('shop', ''), false],
  ['a Rollout of our instance', { instanceId: 'blue' }, argoKinds.rollout, object('shop', 'blue'), true],
  ['a Rollout of another instance', { instanceId: 'blue' }, argoKinds.rollout, object('shop', 'red'), false],
  ['an unlabelled Rollout, given an id', { instanceId: 'blue' }, argoKinds.rollout, object('shop'), false],
  ['an unlabelled ReplicaSet, given an id', { instanceId: 'blue' }, kinds.replicaSet, object('shop'), true],
  ['a listed namespace', { namespaces: ['shop'] }, kinds.replicaSet, object('shop'), true],
  ['another namespace', { namespaces: ['shop'] }, kinds.replicaSet, object('bank'), false],
  ['a cluster-scoped object', { namespaces: ['shop'] }, kinds.node, object(), true],
])('decides on %s', (_, scope, kind, candidate, expected) => {
  expect(inScope(scope, kind, candidate)).toBe(expected);
});

it('reads each listed namespace once, and a cluster-scoped kind as a whole', () => {
  const scope = { namespaces: ['shop', 'bank', 'shop'] };
  expect(namespacesToRead(scope, kinds.service)).toEqual(['shop', 'bank']);
  expect(namespacesToRead(scope, kinds.node)).toEqual([undefined]);
});
