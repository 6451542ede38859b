import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { type LocalCluster, startCluster } from '../../infra/local/cluster/index.ts';
import { startDynamoDb } from '../../infra/local/dynamodb.ts';
import { checkpointsIn } from '../../lambdas/watcher/checkpoints.ts';
import { WatcherRun } from '../../lambdas/watcher/run.ts';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { sourcesFor } from '../../shared/catalog/intake.ts';
import { rollout } from '../../shared/catalog/rollout.ts';
import { itself } from '../../shared/catalog/watch.ts';
import { crdsFor, installCrds } from '../../shared/install/crds.ts';
import { kinds, namespacedKind } from '../../shared/kube/kinds.ts';
import { type Kind, refTo } from '../../shared/kube/object.ts';
import { anEntry, aTable } from '../support/intake.ts';
import { until } from '../support/until.ts';

// The watcher alone: a real API server, the embedded table, and a list for a queue.

let cluster: LocalCluster;
let queued: string[];
let dynamo: Awaited<ReturnType<typeof startDynamoDb>>;
let namespace: string;
const stops: (() => Promise<unknown>)[] = [];
let tests = 0;

beforeAll(async () => {
  cluster = await startCluster({ prepare: (kube) => installCrds(kube, crdsFor([rollout])) });
});
afterAll(() => cluster?.stop());

beforeEach(async () => {
  queued = [];
  dynamo = await startDynamoDb([aTable]);
  stops.push(() => dynamo.stop());
  namespace = `team-${++tests}`;
  await cluster.kube.create(kinds.namespace, { metadata: { name: namespace } });
});
afterEach(async () => {
  for (const stop of stops.splice(0).reverse()) await stop();
});

function prepare(entry = rollout) {
  const scope = { namespaces: [namespace] };
  const sources = sourcesFor([entry], scope);
  const settings: any = { scope, table: aTable.TableName, queues: { rollout: 'queue' } };
  const table = new DynamoDBClient({ endpoint: dynamo.endpoint });
  return { scope, sources, checkpoints: checkpointsIn(table, settings, sources, new Date()) };
}

/** Starts a run, and returns once it is watching. */
async function watch(entry = rollout) {
  const { scope, sources, checkpoints } = prepare(entry);
  const queues = {
    sendAll: async (messages: any[]) => void queued.push(...messages.map(({ key }) => key.name)),
  };
  const logs: any[] = [];
  const log = (message: string, details: object) => logs.push({ message, ...details });
  const telemetry: any = { logger: { info: log, warn: log }, record() {}, flush() {} };
  const asked = new AbortController();
  const options = { scope, sources, signal: asked.signal, checkpointMs: 100, absentMs: 100 };
  const ended = new WatcherRun(options, { checkpoints, queues, kube: cluster.kube, telemetry }).watch();
  const stop = () => (asked.abort(), ended);
  stops.push(stop);
  await until('the run is watching', () => logs.some(({ message }) => message === 'watching'));
  return { logs, ended, stop };
}

const times = (name: string) => queued.filter((each) => each === name).length;
const woken = (name: string, count = 1) =>
  until(`key ${count} of ${name} is queued`, () => times(name) >= count);

const create = (name: string, kind: Kind = argoKinds.rollout) =>
  cluster.kube.create(kind, {
    metadata: { name, namespace },
    spec: { selector: { matchLabels: { app: name } }, strategy: { canary: {} } },
  });

it('resumes from its checkpoint, and so sees even a deletion that nothing was watching', async () => {
  const [doomed] = await Promise.all([create('doomed'), create('untouched')]);
  await (await watch()).stop();
  await cluster.kube.delete(refTo(argoKinds.rollout, doomed));
  await create('new');

  const second = await watch();
  await woken('new');
  await second.stop();

  expect(queued.sort()).toEqual(['doomed', 'doomed', 'new', 'untouched']);
});

it('wakes everything when its version has expired, and watches on from there', async () => {
  await create('old');
  const { checkpoints, sources } = prepare();
  await checkpoints.save(Object.fromEntries(sources.map(({ id }) => [id, '1'])));

  const { logs } = await watch();
  await woken('old');
  await create('new');
  await woken('new');

  expect(logs).toMatchObject([{ message: 'watching' }]);
});

it('passes a command in the status, and drops a count', async () => {
  const [counted, aborted] = await Promise.all([create('counted'), create('aborted')]);
  const run = await watch();
  const setStatus = (object: any, status: object) =>
    cluster.kube.mergePatch(refTo(argoKinds.rollout, object), { status }, 'status');
  await Promise.all([woken('counted'), woken('aborted')]);

  await setStatus(counted, { readyReplicas: 1 });
  await setStatus(aborted, { abort: true });
  await woken('aborted', 2);
  await run.stop();

  expect(times('counted')).toBe(1);
});

it('stops when a newer run has taken over, and misses nothing in between', async () => {
  const older = await watch();
  const names: string[] = [];
  let outcome: string | undefined;
  void older.ended.then((how) => (outcome = how));
  const newer = watch();
  await until('the older run ends', async () => {
    names.push((await create(`web-${names.length}`)).metadata.name);
    return outcome;
  });
  await newer;
  await create('last');
  await woken('last');

  expect(outcome).toBe('superseded');
  expect(new Set(queued)).toEqual(new Set([...names, 'last']));
});

it('picks up a kind that is installed later, and again when it is removed and put back', async () => {
  const kind = namespacedKind('later.example.com/v1alpha1', 'Rollout');
  const [ours] = crdsFor([rollout]) as any[];
  const crd = { metadata: { name: `rollouts.${kind.group}` }, spec: { ...ours.spec, group: kind.group } };
  const crdRef = refTo(kinds.customResourceDefinition, crd);
  const { logs } = await watch(anEntry('rollout', [{ kind, wakes: [itself] }]));
  expect(logs).toMatchObject([{ notInstalled: [`later.example.com/v1alpha1/rollouts in ${namespace}`] }]);

  await installCrds(cluster.kube, [crd]);
  await create('first', kind);
  await woken('first');

  await cluster.kube.delete(crdRef);
  await until('the CRD is gone', async () => !(await cluster.kube.get(crdRef)));
  await installCrds(cluster.kube, [crd]);
  await create('second', kind);
  await woken('second');
});
