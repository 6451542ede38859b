import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { argoLabels } from '../../shared/api/argo/names.ts';
import { towpathKinds } from '../../shared/api/towpath/kinds.ts';
import { sourcesFor } from '../../shared/catalog/intake.ts';
import { rollout } from '../../shared/catalog/rollout.ts';
import { KubeError } from '../../shared/kube/errors.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import type { DelayedKey } from '../../shared/runtime/queue.ts';
import { FakeWatchServer, membershipOf } from '../../test/support/fake-watch.ts';
import { aChildOf, anEntry, anObject } from '../../test/support/intake.ts';
import { resync } from './resync.ts';

let cluster: FakeWatchServer;
beforeEach(() => {
  cluster = new FakeWatchServer();
  cluster.put(argoKinds.rollout, anObject('web'));
  cluster.put(kinds.replicaSet, aChildOf('web'));
});

async function run({
  members,
  scope = {},
  spreadSeconds = 0,
  signal = new AbortController().signal,
}: any = {}) {
  const messages: DelayedKey[] = [];
  // Children are declared before their roots, to show that the order in the catalog does not matter.
  const sources = sourcesFor([anEntry('rollout', rollout.watches.toReversed())], scope);
  const sendAll = async (batch: DelayedKey[]) => void messages.push(...batch);
  const outcome = await resync(
    { sources, scope, spreadSeconds, signal },
    { kube: cluster, members, queues: { sendAll } },
  );
  return {
    ...outcome,
    names: messages.map(({ key }) => key.name),
    delays: messages.map((each) => each.delaySeconds!),
  };
}

it('sends each root once, and the owner of a leftover, from metadata alone', async () => {
  cluster.put(kinds.replicaSet, aChildOf('gone'));
  cluster.put(kinds.replicaSet, anObject('unrelated'));
  expect(await run()).toEqual({
    sent: 2,
    failures: [],
    memberFailures: [],
    names: ['web', 'gone'],
    delays: [0, 0],
  });
  const whole = cluster.requests.filter(({ metadataOnly }) => !metadataOnly);
  expect(whole.map(({ kind }) => kind.kind).sort()).toEqual(['ClusterReleasePolicy', 'ReleasePolicy']);
});

it('sends the key of a release that is gone and still has a place under a cap', async () => {
  const place = (name) => ({
    uid: name,
    key: { controller: 'rollout', kind: 'Rollout', namespace: 'shop', name },
  });
  const status = { queue: [place('gone'), place('waiting')] };
  cluster.put(towpathKinds.policy, anObject('cap', { spec: { maxConcurrent: 1 }, status }));
  expect((await run()).names).toEqual(['web', 'gone']);
});

it('leaves out other namespaces, other instances and their children', async () => {
  cluster.put(argoKinds.rollout, anObject('far', { metadata: { namespace: 'bank' } }));
  cluster.put(
    argoKinds.rollout,
    anObject('theirs', { metadata: { labels: { [argoLabels.instanceId]: 'argo' } } }),
  );
  cluster.put(kinds.replicaSet, aChildOf('theirs'));
  expect((await run({ scope: { namespaces: ['shop'] } })).names).toEqual(['web']);
  expect(cluster.requests.filter(({ kind, namespace }) => kind.namespaced && namespace !== 'shop')).toEqual(
    [],
  );
});

it('spreads a thousand keys thinly, the same way each time', async () => {
  for (let index = 1; index < 1000; index++) cluster.put(argoKinds.rollout, anObject(`web-${index}`));
  const { delays } = await run({ spreadSeconds: 600 });
  expect(Math.max(...delays)).toBeLessThanOrEqual(600);
  expect(Math.max(...delays.map((delay) => delays.filter((each) => each === delay).length))).toBeLessThan(10);
  expect((await run({ spreadSeconds: 600 })).delays).toEqual(delays);
});

it('reports a kind that it cannot list, but not one that is not installed, and goes on', async () => {
  cluster.faults.set(argoKinds.rollout, new KubeError(403, 'forbidden'));
  expect(await run()).toMatchObject({
    names: ['web'],
    failures: [{ cause: expect.stringContaining('forbidden') }],
  });
  cluster.faults.set(argoKinds.rollout, new KubeError(404, 'not found'));
  expect(await run()).toMatchObject({ names: ['web'], failures: [] });
});

it('names what it had no time for', async () => {
  const { failures } = await run({ signal: AbortSignal.abort(new Error('out of time')) });
  expect(failures.map(({ source }) => source)).toEqual([
    'argoproj.io/v1alpha1/rollouts',
    'towpath.dev/v1alpha1/clusterreleasepolicies',
    'towpath.dev/v1alpha1/releasepolicies',
    'argoproj.io/v1alpha1/experiments',
    'argoproj.io/v1alpha1/analysisruns',
    'apps/v1/replicasets',
  ]);
});

it("finds leftovers in one member while another is down, which is not the resync's failure", async () => {
  const [east, west] = [new FakeWatchServer(), new FakeWatchServer()];
  east.faults.set(kinds.replicaSet, new Error('down'));
  west.put(kinds.replicaSet, aChildOf('gone'));
  const sources = sourcesFor([rollout], {}).filter(({ kind }) => kind === kinds.replicaSet);
  const membership = membershipOf(new Map(Object.entries({ east, west })));

  expect(await run({ members: { membership, sources } })).toMatchObject({
    names: ['web', 'gone'],
    failures: [],
    memberFailures: [{ source: 'apps/v1/replicasets of member east', cause: 'Error: down' }],
  });
});
