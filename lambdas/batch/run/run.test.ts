import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { KubeError } from '../../../shared/kube/errors.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { gatewayKinds } from '../../../shared/traffic/routers/gateway-api/objects.ts';
import { type App, RULES } from '../../../test/simulation/batch/app.ts';
import {
  aRelease,
  anUpdate,
  command,
  conditionIn,
  deploy,
  messagesOf,
  wait,
} from '../../../test/simulation/batch/scenario.ts';
import { aHook, inBatches, INFO, STATEFUL_SET, stopBefore } from '../../../test/support/batches.ts';

const STOPS = inBatches(stopBefore(1), stopBefore(2), stopBefore('100%'));
const statesOf = (app: App) => app.status.batchStatus.records.map(({ state }) => state);
const hooked = (fields = {}) => ({
  ...inBatches(1, '100%'),
  webhooks: [aHook('approval', 'http://hooks.invalid', fields)],
});

async function withHookAnswering(code: string, fields = {}) {
  const app = await aRelease(hooked(fields));
  app.hooks.answer = () => ({ code, message: 'not today' });
  return deploy(app, 'v2');
}

it('updates a window of pods at a time', async () => {
  const app = await anUpdate(inBatches({ replicas: '100%', replicaSlidingWindow: 1 }));
  const partitions = app.world.writes.flatMap(
    ({ reason }) => /partition of .* to (\d+),/.exec(reason)?.[1] ?? [],
  );
  expect(partitions).toEqual(['4', '3', '2', '1', '0']);
});

describe('commands', () => {
  it.each([1, 2, 3, 4].flatMap((nth) => [[nth, 'rollout'] as const, [nth, 'run'] as const]))(
    'continue passes one breakpoint, if the invocation dies after write %d of a command on the %s',
    async (nth, on) => {
      const app = await anUpdate(STOPS);
      app.world.crashAfterWrite(nth, 0);
      await command(app, 'continue', on);
      expect([app.images, app.status.phase]).toEqual(['v1 v1 v1 v1 v2', 'Paused']);
    },
  );

  it('pause holds a run in mid-batch, and resume is continue', async () => {
    const app = await withHookAnswering('Processing');
    await command(app, 'pause');
    app.hooks.answer = () => ({ code: 'OK' });
    await wait(app);
    expect(app.images).toBe('v1 v1 v1 v1 v1');
    await command(app, 'resume');
    expect(app.status.phase).toBe('Succeeded');
  });

  it('skip passes over a batch in error, but tries the last one again', async () => {
    const app = await withHookAnswering('Error');
    await command(app, 'skip');
    await command(app, 'skip');
    expect(statesOf(app)).toEqual(['Skipped', 'PreBatchStepHook']);
    expect(app.status.batchStatus.records[1].webhooks[0].failureCount).toBe(6);
  });

  it('force-skip-current-batch needs no error, and does not unpause', async () => {
    const app = await anUpdate(STOPS);
    await command(app, 'force-skip-current-batch');
    expect([app.status.phase, statesOf(app)]).toEqual(['Paused', ['Skipped', undefined, undefined]]);
  });

  it.each([
    ['skip', 'has no error'],
    ['retry', 'has no error'],
    ['pause', 'paused already'],
    ['constructor', 'use one of pause, continue'],
  ])('%s is refused with an Event at a breakpoint', async (name, why) => {
    const app = await anUpdate(STOPS);
    await command(app, name);
    expect(messagesOf(app, 'CommandRefused')).toEqual([expect.stringContaining(why)]);
    expect(app.status.phase).toBe('Paused');
  });

  it('deleting a run cancels it', async () => {
    const app = await anUpdate(STOPS);
    app.delete(kusionKinds.run, app.activeRun.metadata.name);
    await wait(app);
    expect([app.runs, app.get(kinds.statefulSet).metadata.annotations[INFO]]).toEqual([[], undefined]);
  });
});

describe('a hook', () => {
  it("is sent upstream's review, with no index for the first batch", async () => {
    const app = await anUpdate(hooked({ properties: { team: 'shop' } }));
    expect(JSON.parse(JSON.stringify(app.hooks.calls[0]!.review))).toEqual({
      metadata: { name: 'approval', namespace: 'shop' },
      spec: {
        kind: 'Rollout',
        rolloutName: 'web',
        rolloutID: app.rollout.status.rolloutID,
        hookType: 'PreBatchStepHook',
        targetType: STATEFUL_SET,
        properties: { team: 'shop' },
        batch: { targets: [{ name: 'web', replicas: 1 }] },
      },
      status: {},
    });
  });

  it.each(['Processing', ''])(
    'that answers %j is called once a period, whatever wakes the run',
    async (code) => {
      const app = await withHookAnswering(code, {
        clientConfig: { url: 'http://hooks.invalid', periodSeconds: 60 },
      });
      for (let second = 0; second < 130; second += 10) {
        await app.world.resync();
        await wait(app, 9);
      }
      expect([app.hooks.calls.length, app.status.error]).toEqual([3, undefined]);
    },
  );

  it('stops the run at its threshold, and gets as many tries again after a retry', async () => {
    const app = await withHookAnswering('Error');
    expect([app.hooks.calls.length, app.status.error]).toEqual([3, { code: 'Error', message: 'not today' }]);
    expect(app.world.lastPlan).toMatchObject({
      terminal: 'not today',
      waitingFor: expect.stringContaining('retry, skip or cancel'),
    });
    await command(app, 'retry');
    expect(app.status.batchStatus.records[0].webhooks).toMatchObject([{ state: 'OnHold', failureCount: 6 }]);
  });

  it('keeps its failures through a Processing answer', async () => {
    const app = await aRelease(hooked());
    app.hooks.answer = () => ({ code: app.hooks.calls.length % 2 ? 'Processing' : 'Error' });
    await deploy(app, 'v2');
    expect([app.hooks.calls.length, app.status.error.code]).toEqual([5, 'Error']);
  });
});

describe('errors', () => {
  it('a strategy with no partition is terminal until it is mended and retried', async () => {
    const app = await anUpdate(STOPS);
    app.patch(kinds.statefulSet, 'web', { spec: { updateStrategy: { type: 'OnDelete' } } });
    await command(app, 'continue');
    expect(app.status.error).toMatchObject({
      reason: 'ExecutorFailed',
      message: expect.stringMatching(/^terminal error: .*OnDelete/),
    });
    app.patch(kinds.statefulSet, 'web', { spec: { updateStrategy: { type: 'RollingUpdate' } } });
    await wait(app);
    expect(app.images).toBe('v1 v1 v1 v1 v1');
    await command(app, 'retry');
    expect(app.images).toBe('v1 v1 v1 v1 v2');
  });

  it('a refused write is reported and retried by itself', async () => {
    const app = await anUpdate(STOPS);
    app.world.admission = ({ kind }) => {
      if (kind === kinds.statefulSet) throw new KubeError(403, 'not now');
    };
    await command(app, 'continue');
    expect(app.world.store.all(kinds.event).map(({ reason }) => reason)).toContain('FailedRunStep');
    app.world.admission = undefined;
    await wait(app, 30);
    expect(app.images).toBe('v1 v1 v1 v1 v2');
  });

  it('a member that is down is waited for, while the other cluster does its part of the batch', async () => {
    const app = await anUpdate(STOPS, { second: 'east' });
    const east = app.world.members.get('east')!;
    east.isDown = true;
    await command(app, 'continue');
    expect([app.images, app.status.error]).toEqual(['v1 v1 v1 v1 v2, v1 v1 v1 v1 v1', undefined]);
    east.isDown = false;
    await wait(app, 30);
    expect(app.images).toBe('v1 v1 v1 v1 v2, v1 v1 v1 v1 v2');
  });
});

describe('a run with no Rollout', () => {
  async function aLoneRun(name: string, batch = {}) {
    const app = await anUpdate(STOPS, { spec: { triggerPolicy: 'Manual' } });
    app.world.monitors.length = 0;
    const spec = {
      targetType: STATEFUL_SET,
      batch: { batches: [{ targets: [{ name, replicas: 2 }] }], ...batch },
    };
    app.create(kusionKinds.run, { metadata: { name: 'lone' }, spec });
    await wait(app);
    return app;
  }

  it('goes through, and names a field that has no effect', async () => {
    const app = await aLoneRun('web', { toleration: { initialDelaySeconds: 5 } });
    expect([app.status.phase, app.images]).toEqual(['Succeeded', 'v1 v1 v1 v2 v2']);
    expect(conditionIn(app.status, 'FieldsIgnored').message).toContain('batch.toleration');
    expect(messagesOf(app, 'FieldsIgnored')).toHaveLength(1);
  });

  it('stops at a target that does not exist', async () => {
    expect((await aLoneRun('missing')).status.error.message).toContain('WorkloadNotFound');
  });
});

it('a freeze holds a run where it is, and a cancel still works', async () => {
  const app = await anUpdate(STOPS);
  app.freeze(true);
  await command(app, 'continue');
  expect([app.images, conditionIn(app.status, 'Progressing').reason]).toEqual(['v1 v1 v1 v1 v1', 'Blocked']);
  await command(app, 'cancel');
  expect(app.status.phase).toBe('Canceled');
});

describe('an analysis gate', () => {
  async function gated(metric = {}) {
    const app = await aRelease(inBatches(1, '100%'), {
      annotations: { 'towpath.dev/analysis-template': 'health' },
    });
    const metrics = [{ name: 'up', provider: { web: { url: 'http://metrics.invalid' } }, ...metric }];
    app.create(argoKinds.analysisTemplate, { metadata: { name: 'health' }, spec: { metrics } });
    return deploy(app, 'v2');
  }
  const analysisOf = (app: App) => app.world.store.all(argoKinds.analysisRun).at(-1);

  it.each([
    [{ phase: 'Successful', metricResults: [{ name: 'up', successful: 1 }] }, 'v2 v2 v2 v2 v2', undefined],
    [{ phase: 'Successful' }, 'v1 v1 v1 v1 v2', 'AnalysisInconclusive'],
    [{ phase: 'Failed' }, 'v1 v1 v1 v1 v2', 'AnalysisFailed'],
    [{ phase: 'Running' }, 'v1 v1 v1 v1 v2', undefined],
  ])('opens only on a measured success: %j', async (status, images, reason) => {
    const app = await gated();
    app.patch(argoKinds.analysisRun, analysisOf(app).metadata.name, { status });
    await wait(app);
    expect([app.images, app.status.error?.reason]).toEqual([images, reason]);
  });

  it.each([
    ['continue', 'v2 v2 v2 v2 v2'],
    ['retry', 'v1 v1 v1 v1 v2'],
  ])('that is inconclusive pauses the run, and takes %s', async (word, images) => {
    const app = await gated();
    app.patch(argoKinds.analysisRun, analysisOf(app).metadata.name, { status: { phase: 'Inconclusive' } });
    await wait(app);
    expect(app.status.phase).toBe('Paused');
    await command(app, word);
    expect([app.images, app.status.phase, app.status.error]).toEqual([images, 'Progressing', undefined]);
    expect(app.world.store.all(argoKinds.analysisRun)).toHaveLength(2);
  });

  it('that could never open stops the run before any pod is updated', async () => {
    const app = await gated({ interval: '30s' });
    expect([app.images, app.status.error.message]).toEqual([
      'v1 v1 v1 v1 v1',
      expect.stringContaining('never end'),
    ]);
  });

  it('is terminated by a cancel', async () => {
    const app = await gated();
    await command(app, 'cancel');
    expect([app.status.phase, analysisOf(app).spec.terminate]).toEqual(['Canceled', true]);
  });
});

describe('a canary', () => {
  const routed = { ...inBatches('100%'), canary: { replicas: '40%', traffic: { http: { weight: 20 } } } };
  const backendsOf = (app: App) =>
    app.get(gatewayKinds.http).spec.rules[0].backendRefs.map(({ name }) => name);
  const canaryImages = (app: App) =>
    app.home.sets.podsOf('web-canary').map(({ spec }) => spec.containers[0].image);

  it('that never starts gets no traffic, and a cancel leaves nothing of it', async () => {
    const app = await deploy(await aRelease(routed), 'broken');
    expect(backendsOf(app)).toEqual(['web-stable']);
    await command(app, 'cancel');
    expect([app.status.phase, app.images, canaryImages(app)]).toEqual(['Canceled', 'v1 v1 v1 v1 v1', []]);
    expect([app.get(gatewayKinds.http).spec.rules, app.world.store.all(kinds.service).length]).toEqual([
      RULES,
      1,
    ]);
  });

  it('starts again for a new template', async () => {
    const app = await deploy(await anUpdate(routed), 'v3');
    expect([app.status.phase, canaryImages(app), backendsOf(app)]).toEqual([
      'Paused',
      ['v3', 'v3'],
      ['web-stable', 'web-canary'],
    ]);
  });

  it('follows the size of its workload, and keeps new stable pods in their lane', async () => {
    const app = await anUpdate(routed);
    app.scale(10);
    await wait(app);
    expect(app.images).not.toContain('v2');
    expect([canaryImages(app).length, app.home.sets.readyBehind('web-stable').length]).toEqual([4, 10]);
  });

  it('is cleaned up when it is skipped, and the batches are not', async () => {
    const app = await deploy(await aRelease({ ...routed, ...STOPS }), 'broken');
    await command(app, 'force-skip-current-batch');
    expect([app.status.canaryStatus.state, statesOf(app)[0], canaryImages(app)]).toEqual([
      'Skipped',
      'Pending',
      [],
    ]);
  });

  it('is cleaned up even if its topology has gone', async () => {
    const app = await anUpdate(routed);
    app.delete(kusionKinds.topology);
    await command(app, 'cancel');
    expect([app.status.phase, backendsOf(app)]).toEqual(['Canceled', ['web']]);
  });

  it("takes no name that is somebody else's", async () => {
    const app = await aRelease(routed);
    app.create(kinds.service, { metadata: { name: 'web-stable' }, spec: {} });
    await deploy(app, 'v2');
    expect(app.status.error.message).toContain('Service web-stable exists and does not belong to this run');
  });
});
