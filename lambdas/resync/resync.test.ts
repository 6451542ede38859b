import { jest } from '@jest/globals';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { argoAnnotations, argoLabels } from '../../shared/api/argo/names.ts';
import { towpathKinds } from '../../shared/api/towpath/kinds.ts';
import { catalog } from '../../shared/catalog/index.ts';
import { sourcesFor } from '../../shared/catalog/intake.ts';
import { rollout } from '../../shared/catalog/rollout.ts';
import { KubeError } from '../../shared/kube/errors.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { controllerReference } from '../../shared/kube/object.ts';
import { keyId } from '../../shared/plan/key.ts';
import type { DelayedKey } from '../../shared/runtime/queue.ts';
import { FakeWatchServer, membershipOf } from '../../test/support/fake-watch.ts';
import { aChildOf, anEntry, anObject } from '../../test/support/intake.ts';
import { LONGEST_REST_MS, resync } from './resync.ts';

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
  // Children are declared before their roots, to show that the order in the catalog does not matter.
  entries = [anEntry('rollout', rollout.watches.toReversed())],
  restingDigests = async () => new Map(),
  ...more
}: any = {}) {
  const messages: DelayedKey[] = [];
  const sources = sourcesFor(entries, scope);
  const sendAll = async (batch: DelayedKey[]) => void messages.push(...batch);
  const outcome = await resync(
    { sources, scope, spreadSeconds, signal, ...more },
    { kube: cluster, members, queues: { sendAll }, restingDigests, warn() {} },
  );
  return {
    ...outcome,
    messages,
    names: messages.map(({ key }) => key.name),
    delays: messages.map((each) => each.delaySeconds!),
  };
}

it('sends each root once, and the owner of a leftover, from metadata where that will do', async () => {
  cluster.put(kinds.replicaSet, aChildOf('gone'));
  cluster.put(kinds.replicaSet, anObject('unrelated'));
  expect(await run()).toMatchObject({
    sent: 2,
    failures: [],
    memberFailures: [],
    names: ['web', 'gone'],
    delays: [0, 0],
  });
  const whole = cluster.requests.filter(({ metadataOnly }) => !metadataOnly);
  expect(whole.map(({ kind }) => kind.kind).sort()).toEqual([
    'ClusterReleasePolicy',
    'ReleasePolicy',
    'Rollout',
  ]);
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
  expect(failures.map(({ source }) => source)).toEqual(
    expect.arrayContaining(['argoproj.io/v1alpha1/rollouts', 'apps/v1/replicasets']),
  );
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

it('spreads a few keys over less time when it is hurried', async () => {
  expect((await run({ spreadSeconds: 600, isHurried: true })).delays).toEqual([0]);
  for (let index = 1; index < 100; index++) cluster.put(argoKinds.rollout, anObject(`web-${index}`));
  expect(Math.max(...(await run({ spreadSeconds: 600, isHurried: true })).delays)).toBe(20);
});

const healthy = (canary = {}) =>
  anObject('web', {
    spec: { selector: { matchLabels: { app: 'web' } }, strategy: { canary } },
    status: { phase: 'Healthy', observedGeneration: '1' },
  });

describe('a Rollout that was found at rest', () => {
  let again: (options?: object) => Promise<string[]>;
  beforeEach(async () => {
    cluster.put(argoKinds.rollout, healthy({ stableService: 'front' }));
    cluster.put(kinds.service, anObject('front'));
    const { messages } = await run();
    const digests = new Map(messages.map(({ key, digest }) => [keyId(key), digest]));
    again = async (options) => (await run({ restingDigests: async () => digests, ...options })).names;
  });
  afterEach(() => void jest.useRealTimers());

  it("gets no key, whatever happens to other people's objects", async () => {
    cluster.put(kinds.service, anObject('other'));
    cluster.put(kinds.replicaSet, anObject('other'));
    expect(await again()).toEqual([]);
  });

  it.each([
    ['it has changed', () => cluster.put(argoKinds.rollout, healthy({ stableService: 'front' }))],
    ['its ReplicaSet has changed', () => cluster.put(kinds.replicaSet, aChildOf('web'))],
    ['its Service has changed', () => cluster.put(kinds.service, anObject('front'))],
    ['its Service has gone', () => cluster.faults.set(kinds.service, new KubeError(404, 'not found'))],
    ['a kind cannot be listed', () => cluster.faults.set(argoKinds.analysisRun, new Error('down'))],
    ['a policy has come', () => cluster.put(towpathKinds.policy, anObject('sale'))],
    ['a day has passed', () => jest.useFakeTimers({ now: Date.now() + LONGEST_REST_MS })],
  ])('gets one if %s', async (_, change) => {
    change();
    expect(await again()).toEqual(['web']);
  });

  it.each([
    ['under other settings', { settingsDigest: 'other' }],
    ['if the table is down', { restingDigests: () => Promise.reject(new Error('down')) }],
  ])('gets one %s', async (_, options) => {
    expect(await again(options)).toEqual(['web']);
  });
});

describe('with every controller', () => {
  const keysOf = async (controller: string) =>
    (await run({ entries: catalog })).messages
      .filter(({ key }) => key.controller === controller)
      .map(({ key }) => key.name);
  const ownedBy = (kind, name: string, more = {}) =>
    anObject('child', {
      metadata: { ownerReferences: [controllerReference(kind, anObject(name))] },
      ...more,
    });
  const endedRun = (ttlStrategy?: object) =>
    anObject('run', {
      spec: { ttlStrategy },
      status: { phase: 'Failed', completedAt: new Date().toISOString() },
    });
  const experiment = (replicas: number) =>
    anObject('trial', { status: { phase: 'Successful', templateStatuses: [{ replicas }] } });

  it.each([
    ['has finished', endedRun(), undefined, []],
    ['has a day to live', endedRun({ secondsAfterFailure: 86_400 }), undefined, []],
    ['has ten minutes to live', endedRun({ secondsAfterFailure: 600 }), undefined, ['run']],
    ['keeps a Job that has ended', endedRun(), { conditions: [{ type: 'Failed', status: 'True' }] }, []],
    ['has left a Job running', endedRun(), {}, ['run']],
    ['is running', anObject('run', { status: { phase: 'Running' } }), undefined, ['run']],
  ])('an AnalysisRun that %s', async (_, analysisRun, status, keys) => {
    cluster.put(argoKinds.analysisRun, analysisRun);
    if (status) cluster.put(kinds.job, ownedBy(argoKinds.analysisRun, 'run', { status }));
    expect(await keysOf('analysis')).toEqual(keys);
  });

  it.each([
    ['an empty ReplicaSet', 0, kinds.replicaSet, {}, []],
    ['a finished run', 0, argoKinds.analysisRun, { phase: 'Successful' }, []],
    ['pods', 1, kinds.replicaSet, {}, ['trial']],
    ['a Service', 0, kinds.service, {}, ['trial']],
    ['a run that goes on', 0, argoKinds.analysisRun, { phase: 'Running' }, ['trial']],
  ])('a finished Experiment that has left %s', async (_, replicas, kind, status, keys) => {
    cluster.put(argoKinds.experiment, experiment(replicas));
    cluster.put(kind, ownedBy(argoKinds.experiment, 'trial', { status }));
    expect(await keysOf('experiment')).toEqual(keys);
  });

  it.each([
    ['that its Rollout names', 'front', 'web', []],
    ['that its Rollout no longer names', 'back', 'web', ['web']],
    ['whose Rollout is gone', 'front', 'gone', ['gone']],
  ])('a Service %s', async (_, name, holder, keys) => {
    cluster.put(argoKinds.rollout, healthy({ stableService: 'front' }));
    cluster.put(
      kinds.service,
      anObject(name, { metadata: { annotations: { [argoAnnotations.managedBy]: holder } } }),
    );
    expect(await keysOf('service')).toEqual(keys);
  });
});
