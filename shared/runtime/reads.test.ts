import { kinds } from '../kube/kinds.ts';

it('asks again for every list but a marked one that this reconcile has made', async () => {
  let requests = 0;
  const kube: any = { list: async () => [++requests] };
  const reads = readsOfOneReconcile(kube);
  const once = { mayLag: true };
  const answers = await Promise.all([
    reads.list(kinds.lease, once),
    reads.list(kinds.lease, once),
    reads.list(kinds.lease),
    reads.list(kinds.lease, { ...once, namespace: 'other' }),
    readsOfOneReconcile(kube).list(kinds.lease, once),
  ]);
  expect(answers.flat()).toEqual([1, 1, 2, 3, 4]);
});
