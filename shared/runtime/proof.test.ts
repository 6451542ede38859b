import { kinds } from '../kube/kinds.ts';
import { create, edit, merged, patch, remove } from '../plan/writes.ts';
import { hasHappened, proofOf } from './proof.ts';

const why = { reason: '' };
const before: any = {
  metadata: { name: 'web', uid: 'u1', resourceVersion: '1', annotations: { 'a/b': 'old' } },
  spec: { replicas: 1, paused: true },
};
const after = (changes: object) => merged(before, merged(changes, { metadata: { resourceVersion: '2' } }));
const judge = ([write]: any[], object?: any) =>
  hasHappened(JSON.parse(JSON.stringify(proofOf(write))), object);

describe.each([patch, edit])('a write by %p', (build) => {
  const write = (changes: object) => build(kinds.pod, before, changes, why);

  it('is known by any value that it set, whatever the order of its keys', () => {
    const sent = write({ metadata: { annotations: { 'a/b': 'new' } }, spec: { list: [{ b: 1, a: 2 }] } });
    expect(judge(sent, after({ metadata: { annotations: { 'a/b': 'new' } } }))).toBe(true);
    expect(judge(sent, after({ spec: { list: [{ a: 2, b: 1 }] } }))).toBe(true);
    expect(
      [before, after({ spec: { replicas: 9 } }), undefined].map((object) => judge(sent, object)),
    ).toEqual([false, false, false]);
  });

  it('is known by a removal only if it sets nothing', () => {
    const resumed = after({ spec: {} });
    delete resumed.spec.paused;
    expect(judge(write({ spec: { paused: null } }), resumed)).toBe(true);
    expect(judge(write({ spec: { paused: null, replicas: 2 } }), resumed)).toBe(false);
  });
});

it('knows a create and a delete by whether the object is there', () => {
  const another = after({ metadata: { uid: 'u2' } });
  expect([before, undefined].map((object) => judge(create(kinds.pod, before, why), object))).toEqual([
    true,
    false,
  ]);
  expect([before, another, undefined].map((object) => judge(remove(kinds.pod, before, why), object))).toEqual(
    [false, true, true],
  );
});
