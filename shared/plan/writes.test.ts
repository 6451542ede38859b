import fc from 'fast-check';
import { apply } from 'tiny-merge-patch';
import { kinds } from '../kube/kinds.ts';
import { edit, patch, patchStatus, remove } from './writes.ts';

const why = { reason: 'a test' };
const replicaSet = (metadata = {}) => ({
  metadata: { name: 'web', namespace: 'shop', uid: 'u', resourceVersion: '7', generation: 2, ...metadata },
  spec: { replicas: 3 },
});

it('plans no write that would change nothing', () => {
  const same = { spec: { replicas: 3, paused: undefined }, metadata: { labels: null } };
  expect(patch(kinds.replicaSet, replicaSet(), same, why)).toEqual([]);
  expect(edit(kinds.replicaSet, replicaSet(), same, why)).toEqual([]);
  expect(remove(kinds.replicaSet, replicaSet({ deletionTimestamp: 'now' }), why)).toEqual([]);
});

it('sends only what differs, with its guard', () => {
  const changes = { metadata: { name: 'web' }, spec: { replicas: 4 } };
  expect(patch(kinds.replicaSet, replicaSet(), changes, why)).toEqual([
    expect.objectContaining({ patch: { spec: { replicas: 4 } }, guard: { resourceVersion: '7' } }),
  ]);
  expect(edit(kinds.replicaSet, replicaSet(), changes, why)).toMatchObject([
    { operations: [{ op: 'replace', path: '/spec/replicas', value: 4 }], guard: { uid: 'u', generation: 2 } },
  ]);
});

it.each(['constructor', 'prototype', 'toJSON', 'hasOwnProperty'])('treats %s as any other label', (name) => {
  const object = replicaSet({ labels: { app: 'web' } });
  const changes = { metadata: { labels: { [name]: 'x', role: 'canary' } } };

  expect(JSON.stringify(patch(kinds.replicaSet, object, changes, why)[0].patch)).toBe(
    JSON.stringify(changes),
  );
  expect(edit(kinds.replicaSet, object, changes, why)[0].operations).toEqual([
    { op: 'add', path: `/metadata/labels/${name}`, value: 'x' },
    { op: 'add', path: '/metadata/labels/role', value: 'canary' },
  ]);
});

it('patches any status into any other', () => {
  const { status } = fc.letrec((tie) => ({
    status: fc.dictionary(fc.constantFrom('a', 'b', 'prototype'), tie('value'), { noNullPrototype: true }),
    value: fc.oneof({ maxDepth: 3 }, fc.nat(1), fc.boolean(), fc.array(fc.nat(1)), tie('status')),
  }));
  const arrives = fc.property(status, status, (before, after) => {
    const [write] = patchStatus(kinds.replicaSet, replicaSet(), { before, after }, why);
    expect(apply({ status: before }, write?.patch ?? {})).toEqual({ status: after });
  });
  fc.assert(arrives, { seed: 1, numRuns: 300 });
});
