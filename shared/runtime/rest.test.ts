import { aChildOf, anObject } from '../../test/support/intake.ts';
import { argoKinds } from '../api/argo/kinds.ts';
import { rollout } from '../catalog/rollout.ts';
import { kinds } from '../kube/kinds.ts';
import { isAtRest } from './rest.ts';

const key = { controller: 'rollout', kind: 'Rollout', namespace: 'shop', name: 'web' };
const spec = { selector: { matchLabels: { app: 'web' } }, strategy: { canary: { stableService: 'front' } } };
const usual = [
  { kind: argoKinds.rollout, object: anObject('web', { spec }) },
  { kind: kinds.replicaSet, object: aChildOf('web') },
  { kind: kinds.service, object: anObject('front') },
];
const rests = ({ end = 'settled', plan = {}, more = [] }: any) =>
  isAtRest({ end, plan: { writes: [], ...plan }, seen: [...usual, ...more] }, key, rollout);

it('finds a root at rest that has settled on objects which all wake it', () => {
  expect(rests({})).toBe(true);
  expect(rests({ more: [{ kind: kinds.replicaSet, object: aChildOf('api') }] })).toBe(true);
});

it.each([
  ['has a timer', { plan: { wakeAt: new Date() } }],
  ['waits', { plan: { waitingFor: 'a promotion' } }],
  ['is invalid', { plan: { terminal: 'no template' } }],
  ['is held', { plan: { holds: [{}] } }],
  ['met a fault', { end: 'troubled' }],
  ['has read pods', { more: [{ kind: kinds.pod, object: aChildOf('web') }] }],
  ['has read a nested template', { more: [{ kind: argoKinds.analysisTemplate, object: anObject('inner') }] }],
  [
    'has read a ReplicaSet that nothing owns',
    { more: [{ kind: kinds.replicaSet, object: anObject('stray') }] },
  ],
])('does not if it %s', (_, outcome) => {
  expect(rests(outcome)).toBe(false);
});
