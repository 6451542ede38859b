import { startCluster } from '../../infra/local/cluster/index.ts';
import { kinds, namespacedKind } from '../../shared/kube/kinds.ts';
import { refTo } from '../../shared/kube/object.ts';
import { applyWrite } from '../../shared/runtime/apply.ts';
import { EventRecorder } from '../../shared/runtime/events.ts';
import { create, edit, eventAbout, patch, patchStatus, remove } from '../../shared/plan/writes.ts';
import { until } from '../support/until.ts';

// How a real API server answers each guarded write, and what the runtime makes of it.

const why = { reason: 'a test' };
let cluster;
let kube;
let objects = 0;

beforeAll(async () => {
  cluster = await startCluster();
  kube = cluster.kube;
}, 600_000);
afterAll(() => cluster?.stop());

const outcomeOf = async ([write]) => (await applyWrite(kube, write)).outcome;

const template = (app: string) => ({
  metadata: { labels: { app } },
  spec: { containers: [{ name: 'app', image: 'app:v1' }] },
});

function manifest(namespace = 'default') {
  const name = `web-${objects++}`;
  return {
    metadata: { name, namespace, annotations: { note: 'first' } },
    spec: { replicas: 0, selector: { matchLabels: { app: name } }, template: template(name) },
  };
}

/** One that its controller has finished writing to. */
async function aReplicaSet() {
  const ref = refTo(kinds.replicaSet, await kube.create(kinds.replicaSet, manifest()));
  await until('it has a status', async () => (await kube.get(ref)).status.observedGeneration);
  return { ref, read: await kube.get(ref) };
}

const slower = { spec: { minReadySeconds: 5 } };

it('applies a patch to the version that was read, and to no other', async () => {
  const { read } = await aReplicaSet();
  const label = patch(kinds.replicaSet, read, { metadata: { labels: { constructor: 'x' } } }, why);
  const status = patchStatus(kinds.replicaSet, read, { before: {}, after: { replicas: 1 } }, why);

  expect(await outcomeOf(label)).toBe('applied');
  expect(await outcomeOf(patch(kinds.replicaSet, read, slower, why))).toBe('conflict');
  expect(await outcomeOf(status)).toBe('conflict');
  expect(await outcomeOf(remove(kinds.replicaSet, read, why))).toBe('conflict');
});

it('applies an edit across other changes, but not across a change of spec', async () => {
  const { ref, read } = await aReplicaSet();
  await kube.mergePatch(ref, { metadata: { labels: { touched: 'yes' } } });

  expect(await outcomeOf(edit(kinds.replicaSet, read, slower, why))).toBe('applied');
  expect(await outcomeOf(edit(kinds.replicaSet, read, { spec: { replicas: 1 } }, why))).toBe('conflict');
});

it('tells an invalid edit from a failed guard', async () => {
  const { read } = await aReplicaSet();
  const [write] = edit(kinds.replicaSet, read, { spec: { replicas: -1 } }, why);

  expect(await applyWrite(kube, write)).toEqual({
    outcome: 'refused',
    refusal: { status: 422, message: expect.stringContaining('spec.replicas') },
  });
});

it('does not edit an object that is gone, or its namesake', async () => {
  const { ref, read } = await aReplicaSet();
  const writes = edit(kinds.replicaSet, read, slower, why);

  await kube.delete(ref);
  expect(await outcomeOf(writes)).toBe('conflict');
  await kube.create(kinds.replicaSet, {
    metadata: { name: ref.name, namespace: 'default' },
    spec: read.spec,
  });
  expect(await outcomeOf(writes)).toBe('conflict');
});

it('says that a kind is not installed', async () => {
  const absent = { ...kinds.replicaSet, group: 'absent.example' };

  expect(await applyWrite(kube, create(absent, manifest(), why)[0])).toEqual({
    outcome: 'refused',
    refusal: { status: 404, message: 'the cluster has no CRD for ReplicaSet in absent.example' },
  });
});

it('tells a name in use from a namespace that is missing', async () => {
  const writes = create(kinds.replicaSet, manifest(), why);

  expect([await outcomeOf(writes), await outcomeOf(writes)]).toEqual(['applied', 'taken']);
  expect(await outcomeOf(create(kinds.replicaSet, manifest('nowhere'), why))).toBe('refused');
});

it('evicts only the pod that was read, and only within its disruption budget', async () => {
  const budgets = namespacedKind('policy/v1', 'PodDisruptionBudget');
  const metadata = { name: 'guarded', namespace: 'default', labels: { app: 'guarded' } };
  const pod = await kube.create(kinds.pod, { ...template('guarded'), metadata });
  const target = refTo(kinds.pod, pod);
  const evict = (uid) => [{ op: 'evict', target, guard: { uid }, ...why }];
  await until('the pod runs', async () => (await kube.get(target)).status.phase === 'Running');
  const spec = { minAvailable: 1, selector: { matchLabels: metadata.labels } };
  const budget = await kube.create(budgets, { metadata, spec });

  expect(await applyWrite(kube, evict(pod.metadata.uid)[0])).toMatchObject({ refusal: { status: 429 } });
  await kube.delete(refTo(budgets, budget));
  expect(await outcomeOf(evict('another-pod'))).toBe('conflict');
  expect(await outcomeOf(evict(pod.metadata.uid))).toBe('applied');
});

it('stores an Event once, however many invocations record it', async () => {
  const { read } = await aReplicaSet();
  const event = eventAbout(kinds.replicaSet, read, { reason: 'Noticed', message: 'x'.repeat(5000) });
  const failures = [];

  for (let n = 0; n < 2; n++) {
    const recorder = new EventRecorder(kube, (_, error) => failures.push(error));
    recorder.record(event, 'once', new Date());
    await recorder.finish();
  }

  expect(failures).toEqual([]);
  expect(await kube.list(kinds.event, { fieldSelector: 'reason=Noticed' })).toHaveLength(1);
});
