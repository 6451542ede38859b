import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { KubeError } from '../../../shared/kube/errors.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { gatewayKinds } from '../../../shared/traffic/routers/gateway-api/objects.ts';
import { type App, RULES, SETTLE } from '../../../test/simulation/batch/app.ts';
import { routedIn } from '../../../test/simulation/batch/proxy.ts';
import {
  aRelease,
  anUpdate,
  command,
  conditionIn,
  deploy,
  wait,
  recordedAs,
} from '../../../test/simulation/batch/scenario.ts';
import { EDITS, spoil } from '../../../test/simulation/batch/troubles.ts';
import { refuseCreates } from '../../../test/simulation/refusals.ts';
import { aWorkload, inBatches } from '../../../test/support/batches.ts';

const routed = { ...inBatches('100%'), canary: { replicas: '40%', traffic: { http: { weight: 20 } } } };
const SERVING = ['web-stable', 'web-canary'];
const backendsOf = (app: App) => routedIn(app.home);
const canaryPods = (app: App) => app.home.sets.podsOf('web-canary').length;
const namesOf = (app: App, kind) => app.world.store.all(kind).map(({ metadata }) => metadata.name);

describe('with a settle time of a minute', () => {
  const slow = { annotations: { [SETTLE]: '60' } };

  it('each move waits for the proxies to follow the last', async () => {
    const app = await anUpdate(routed, slow);
    const seen: unknown[] = [];
    for (let minute = 0; minute < 4; minute++) {
      seen.push([backendsOf(app).join(), canaryPods(app)]);
      await wait(app, 60);
    }
    expect(seen).toEqual([
      ['web', 0],
      ['web-stable', 0],
      ['web-stable', 2],
      [SERVING.join(), 2],
    ]);
  });

  it('a cancel takes the weight at once and the pods a minute later, through a crash', async () => {
    const app = await anUpdate(routed, slow);
    await wait(app, 200);
    app.command('cancel');
    await wait(app, 0.5);
    expect([backendsOf(app), canaryPods(app)]).toEqual([['web-stable'], 2]);
    app.world.crashAfterWrite(1, 0);
    app.scale(4);
    await wait(app, 55);
    expect(canaryPods(app)).toBe(2);
    await wait(app, 8);
    expect(canaryPods(app)).toBe(0);
  });
});

it('a settle time that is no number keeps a run from starting', async () => {
  const app = await aRelease(routed);
  app.patch(kusionKinds.rollout, 'web', { metadata: { annotations: { [SETTLE]: 'soon' } } });
  await deploy(app, 'v2');
  expect([app.runs, conditionIn(app.rollout.status, 'Available').message]).toEqual([
    [],
    expect.stringContaining('must be a number of seconds'),
  ]);
});

it.each(Object.keys(EDITS).filter((name) => !name.endsWith('Service')))(
  'a cancel leaves nothing behind after the edit %s',
  async (edit) => {
    const app = await anUpdate(routed);
    spoil(app, edit as keyof typeof EDITS);
    await command(app, 'cancel');
    expect([app.status.phase, app.get(gatewayKinds.http).spec.rules]).toEqual(['Canceled', RULES]);
    expect([namesOf(app, kinds.service), namesOf(app, kinds.statefulSet)]).toEqual([['web'], ['web']]);
  },
);

it('a route that leaves the topology loses the canary, and stays in the stable lane', async () => {
  const app = await anUpdate(routed);
  spoil(app, 'noRoutes');
  await wait(app);
  expect(backendsOf(app)).toEqual(['web-stable']);
  expect(conditionIn(app.status, 'FieldsIgnored').message).toContain('a topology with no routes');
});

it('a Service that is left with no pods is named, and gets no route until it has some', async () => {
  const app = await anUpdate(routed);
  const mend = spoil(app, 'emptyService');
  await command(app, 'cancel');
  expect([backendsOf(app), canaryPods(app), app.home.sets.readyBehind('web-stable').length]).toEqual([
    ['web-stable'],
    0,
    5,
  ]);
  expect(recordedAs(app, 'NeedsAttention')).toEqual(['Service web does not select a ready pod']);
  mend();
  await wait(app, 20);
  expect([app.status.phase, backendsOf(app)]).toEqual(['Canceled', ['web']]);
});

it('a canary keeps its traffic while its workload is gone', async () => {
  const app = await anUpdate(routed);
  app.world.isWatchDown = true;
  app.delete(kinds.statefulSet);
  await wait(app, 60);
  expect([app.images, backendsOf(app), canaryPods(app)]).toEqual(['', SERVING, 2]);
});

it('the lanes and the copy follow a change of size while the run is invalid', async () => {
  const app = await anUpdate(routed);
  spoil(app, 'invalidRun');
  app.scale(10);
  await wait(app);
  expect([canaryPods(app), app.home.sets.readyBehind('web-stable').length]).toEqual([4, 10]);
  expect(recordedAs(app, 'NeedsAttention')).toEqual([expect.stringContaining('needs at least one batch')]);
});

it.each([403, 503, 0])(
  'a copy whose create gets %i is retried, and the last one has gone',
  async (status) => {
    const app = await anUpdate(routed);
    refuseCreates(app.world, status);
    await deploy(app, 'v3');
    expect([backendsOf(app), canaryPods(app), app.status.error]).toEqual([['web-stable'], 0, undefined]);
    app.world.admission = undefined;
    await wait(app, 30);
    expect(backendsOf(app)).toEqual(SERVING);
  },
);

it("a refusal in one cluster does not keep the canary's traffic in another", async () => {
  const app = await anUpdate(routed, { second: 'east' });
  app.world.admission = ({ kind }, cluster) => {
    if (kind === gatewayKinds.http && !cluster) throw new KubeError(503, 'the webhook is down');
  };
  await command(app, 'cancel');
  expect(app.sites.map(routedIn)).toEqual([SERVING, ['web']]);
});

it('a cancel works while the strategy cannot be read', async () => {
  const app = await anUpdate(routed);
  const { store } = app.world;
  const get = store.get.bind(store);
  store.get = (ref) => {
    if (ref.kind === kusionKinds.strategy) throw new KubeError(500, 'the conversion webhook is down');
    return get(ref);
  };
  await command(app, 'cancel');
  expect([app.status.phase, conditionIn(app.rollout.status, 'Available').message]).toEqual([
    'Canceled',
    expect.stringContaining('cannot be read'),
  ]);
  store.get = get;
  await wait(app, 130);
  expect(conditionIn(app.rollout.status, 'Available').status).toBe('True');
});

it('a copy that a webhook caps is reported as it was stored', async () => {
  const app = await aRelease(routed);
  const { store } = app.world;
  for (const method of ['create', 'update'] as const) {
    const real = store[method].bind(store);
    store[method] = (kind, object) =>
      real(kind, object.spec?.replicas === 2 ? { ...object, spec: { ...object.spec, replicas: 1 } } : object);
  }
  await deploy(app, 'v2');
  expect(recordedAs(app, 'FailedRunStep').at(-1)).toContain('spec.replicas was stored as 1, not the 2');
  expect([backendsOf(app), recordedAs(app, 'CanaryCreated')]).toEqual([['web-stable'], []]);
});

it('the longest names get a copy and forks whose names fit', async () => {
  const [workload, service] = ['w'.repeat(52), 's'.repeat(63)];
  const app = await aRelease(routed);
  app.world.monitors.length = 0;
  app.delete(kinds.statefulSet);
  app.create(kinds.statefulSet, aWorkload(workload));
  app.create(kinds.service, { metadata: { name: service }, spec: app.get(kinds.service).spec });
  const rules = [{ backendRefs: [{ name: service, port: 80, weight: 1 }] }];
  app.patch(gatewayKinds.http, 'web', { spec: { rules } });
  app.patch(kusionKinds.topology, 'web', { spec: { backend: { name: service } } });
  await wait(app);
  app.workloads[0]!.name = workload;
  await deploy(app, 'v2');
  expect(backendsOf(app).map(({ length }) => length)).toEqual([63, 63]);
  expect(namesOf(app, kinds.statefulSet).map(({ length }) => length)).toEqual([52, 52]);
  await command(app, 'cancel');
  expect([app.get(gatewayKinds.http).spec.rules, namesOf(app, kinds.service)]).toEqual([
    rules,
    ['web', service],
  ]);
});
