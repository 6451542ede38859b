import { argoKinds } from '../api/argo/kinds.ts';
import { towpathKinds } from '../api/towpath/kinds.ts';
import { kinds } from '../kube/kinds.ts';
import { Readings } from './reads.ts';

const anObject = (name: string, metadata = {}): any => ({
  metadata: { name, uid: name, namespace: 'shop', resourceVersion: '1', generation: 1, ...metadata },
});

function aCluster() {
  const cluster = { now: 0, requests: 0, objects: [anObject('web', { labels: { app: 'web' } })] };
  const kube: any = {
    list: async (kind) => (cluster.requests++, kind === towpathKinds.policy ? [] : cluster.objects),
    get: async () => (cluster.requests++, cluster.objects[0]),
  };
  return { cluster, reads: new Readings(kube, () => new Date(cluster.now)) };
}

it('asks again for every list but one that may lag', async () => {
  const { cluster, reads } = aCluster();
  for (let pass = 0; pass < 3; pass++, cluster.now += 60_000) {
    reads.forget();
    await Promise.all([reads.list(kinds.lease, { mayLag: true }), reads.list(kinds.lease)]);
  }
  expect(cluster.requests).toBe(4);
});

it('recalls the last pass with our own writes laid over it', async () => {
  const { cluster, reads } = aCluster();
  const names = async () =>
    (await reads.list(kinds.replicaSet, { labelSelector: 'app=web' })).map(({ metadata }) => metadata.name);
  await names();
  reads.isRecalling = true;
  reads.learn(kinds.replicaSet, anObject('new', { labels: { app: 'web' } }));
  reads.learn(kinds.replicaSet, anObject('other', { labels: { app: 'other' } }));
  reads.learn(kinds.service, anObject('service', { labels: { app: 'web' } }));
  expect(await names()).toEqual(['web', 'new']);
  reads.learn(kinds.replicaSet, anObject('web'));
  expect(await names()).toEqual(['new']);
  expect(cluster.requests).toBe(1);
});

describe('a list that lasts', () => {
  it.each<[string, boolean, any, (given: ReturnType<typeof aCluster>) => unknown]>([
    ['nothing has changed', false, argoKinds.rollout, () => {}],
    ['2 s have passed', true, argoKinds.rollout, ({ cluster }) => (cluster.now = 2000)],
    [
      'somebody has given a command',
      true,
      argoKinds.rollout,
      ({ cluster }) => (cluster.objects = [anObject('web', { resourceVersion: '2' })]),
    ],
    [
      'the change was our own',
      false,
      argoKinds.rollout,
      ({ cluster, reads }) =>
        reads.learn(argoKinds.rollout, (cluster.objects[0] = anObject('web', { resourceVersion: '2' }))),
    ],
    [
      "a workload's status has moved",
      false,
      kinds.statefulSet,
      ({ cluster }) => (cluster.objects = [anObject('web', { resourceVersion: '2' })]),
    ],
    [
      "a workload's spec has changed",
      true,
      kinds.statefulSet,
      ({ cluster }) => (cluster.objects = [anObject('web', { generation: 2 })]),
    ],
  ])('when %s, is read again: %s', async (_, isReadAgain, kind, change) => {
    const { cluster, reads } = aCluster();
    const pass = async () => {
      reads.forget();
      await reads.get({ kind, namespace: 'shop', name: 'web' });
      await reads.list(towpathKinds.policy, { lasts: true });
    };
    await pass();
    change({ cluster, reads });
    await pass();
    expect(cluster.requests).toBe(isReadAgain ? 4 : 3);
  });
});
