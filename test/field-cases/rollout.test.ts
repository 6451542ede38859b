import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { refTo } from '../../shared/kube/object.ts';
import type { Verification } from '../../shared/traffic/verification.ts';
import { isReady } from '../simulation/model/workloads.ts';
import { HASH, named } from '../simulation/rollout/manifests.ts';
import {
  anUpdate,
  aRollout,
  aWorld,
  blueGreen,
  canary,
  canaryScale,
  command,
  deploy,
  follow,
  headerRoute,
  pause,
  services,
  via,
  wait,
  weight,
} from '../simulation/rollout/scenario.ts';

// Failures that users of other rollout controllers have met. The simulation's monitors watch every write.

it('keeps a superseded canary for as long as a weighted subset names it', async () => {
  const app = await anUpdate(canary([weight(30), pause()], via.istioSubsets), { replicas: 10 });
  app.world.workloads.lose(app.pods('v1')[0], 100);
  await wait(app);
  await deploy(app, 'v3');
  await wait(app, 60);
  expect([app.traffic, app.sizes.v2]).toEqual([{ v1: 70, v2: 30 }, 3]);

  await wait(app, 60);
  expect([app.traffic, app.sizes]).toEqual([
    { v1: 70, v3: 30 },
    { v1: 10, v3: 3 },
  ]);
});

it('gives a rollback no weight until its pods are ready', async () => {
  const steps = [weight(5), pause(), weight(70)];
  const app = await anUpdate(canary(steps, via.istioSubsets), { rollbackWindow: { revisions: 3 } });
  await command(app, 'promote');
  await wait(app, 30);
  await deploy(app, 'v3');
  app.world.workloads.stall(100);

  const traffic = follow(app, () => app.traffic);
  await deploy(app, 'v1');
  await wait(app, 60);
  expect(traffic).toEqual([{ v2: 95, v3: 5 }, { v2: 100 }]);
  await wait(app, 60);
  expect(app.traffic).toEqual({ v1: 100 });
});

it("moves an aborted ALB canary's Service once", async () => {
  const app = await anUpdate(canary([weight(25), pause(), weight(75), pause()], via.alb));
  app.world.workloads.stall(20);
  await command(app, 'promote');

  const selected = follow(app, () => app.selectedBy('canary'));
  app.abort();
  await app.world.comeToRest();
  expect(selected).toEqual(['v2', 'v1']);
});

it('keeps the old version past its delay while the stable Service selects it', async () => {
  const app = await anUpdate(canary([weight(50), pause()], via.istio));
  const { world } = app;
  // The invocation that promotes v2 dies, and by the next one a pod has turned unready.
  const promotion = {
    writing() {},
    wrote() {
      if (app.stable !== 'v2') return;
      world.monitors.pop();
      world.crashAfterWrite(1, 10);
      world.workloads.lose(app.pods('v2')[0], 300);
    },
  };
  world.monitors.push(promotion);
  const states = follow(app, () => `${app.selectedBy('stable')} selected, v1 has ${app.pods('v1').length}`);

  app.promote();
  await world.comeToRest();
  expect(world.trace).toContainEqual(expect.stringContaining('the invocation dies'));
  expect(states.filter((state) => state.startsWith('v1'))).toEqual(['v1 selected, v1 has 4']);
  expect([app.sizes, app.traffic]).toEqual([{ v2: 4 }, { v2: 100 }]);
});

it('hands ALB weight to the stable target group only once it has healthy targets', async () => {
  let areTargetsHealthy = false;
  const perform = async (call: Verification) => ({
    verified: call.check === 'weights' || call.service === 'canary' || areTargetsHealthy,
    message: '0 of 4 healthy',
  });
  const world = aWorld({ perform });
  world.settings.verifyTargetGroups = true;
  const app = await anUpdate(canary([weight(50)], via.alb), {}, world);

  await wait(app, 120);
  expect([app.selectedBy('stable'), app.status.canary.weights.stable.weight]).toEqual(['v2', 0]);
  expect(world.lastPlan?.waitingFor).toContain('0 of 4 healthy');

  areTargetsHealthy = true;
  await wait(app, 15);
  expect(app.status.canary.weights.stable.weight).toBe(100);
});

it('has the header route in place once the only canary pod is back', async () => {
  const app = await anUpdate(canary([canaryScale({ replicas: 1 }), headerRoute(), pause()], via.istio));
  const hasRoute = follow(app, () => app.routes.some(({ isMatch }) => isMatch));
  app.world.workloads.stall(60);
  app.world.workloads.lose(app.pods('v2')[0]);
  await wait(app, 70);
  expect(hasRoute).toEqual([true, false, true]);
});

describe('one promote is enough', () => {
  const paused = () => anUpdate(canary([weight(25), pause(), weight(50), pause()]));

  it.each([1, 2, 3, 4, 5])('when somebody edits the Rollout just ahead of write %i', async (nth) => {
    const app = await paused();
    const note = { metadata: { annotations: { note: 'edited' } } };
    app.world.raceWrite(nth, () => app.world.store.merge(named(argoKinds.rollout), note));
    const steps = follow(app, () => app.status.currentStepIndex);
    await command(app, 'promote');
    expect(app.rollout).toMatchObject(note);
    expect([steps, app.sizes]).toEqual([[1, 2, 3], { v1: 2, v2: 2 }]);
  });

  it('when its watch event is lost', async () => {
    const app = await paused();
    app.world.isWatchDown = true;
    await command(app, 'promote');
    app.world.isWatchDown = false;
    expect(app.status.currentStepIndex).toBe(1);

    await app.world.resync();
    await wait(app);
    expect([app.status.currentStepIndex, app.sizes]).toEqual([3, { v1: 2, v2: 2 }]);
  });
});

it.each([
  ['a basic canary', canary([weight(50)], services)],
  ['a routed canary', canary([weight(50)], via.istio)],
  [
    'a canary with dynamicStableScale',
    canary([weight(50)], { ...via.istioSubsets, dynamicStableScale: true }),
  ],
  ['blue-green', blueGreen({ autoPromotionEnabled: false })],
])('repairs a first revision that can create no pod, with %s', async (_, strategy) => {
  const app = await anUpdate(strategy, { image: 'forbidden' });
  expect([app.status.phase, app.traffic]).toEqual(['Healthy', { v2: 100 }]);
});

it('takes blue-green back inside the rollback window with no manual step', async () => {
  const app = await anUpdate(blueGreen({ autoPromotionEnabled: false }), {
    rollbackWindow: { revisions: 1 },
  });
  await command(app, 'promote');
  await wait(app, 60);
  expect(app.sizes).toEqual({ v2: 4 });

  await deploy(app, 'v1');
  expect([app.selectedBy('active'), app.stable, app.status.phase]).toEqual(['v1', 'v1', 'Healthy']);
});

it('replaces no pod on taking over from a controller that hashed templates differently', async () => {
  const { spec } = (await aRollout(canary())).replicaSet('v1');
  const labels = { app: 'web', [HASH]: 'theirs' };
  const world = aWorld();
  const theirs = world.store.create(kinds.replicaSet, {
    metadata: {
      name: 'web-theirs',
      namespace: 'shop',
      labels,
      annotations: { 'rollout.argoproj.io/revision': '7' },
    },
    spec: {
      ...spec,
      selector: { matchLabels: labels },
      template: { ...spec.template, metadata: { labels } },
    },
  });
  await world.run(5);
  const pods = world.workloads.podsOf(theirs);

  const app = await aRollout(canary(), {}, world);
  expect(app.replicaSets).toEqual([world.store.get(refTo(kinds.replicaSet, theirs))]);
  expect(app.pods()).toEqual(pods);
  expect(app.status).toMatchObject({ phase: 'Healthy', stableRS: 'theirs' });
  expect(app.rollout.metadata.annotations['rollout.argoproj.io/revision']).toBe('7');
});

it('has a restart and a scale-down share one budget', async () => {
  const app = await anUpdate(canary([weight(34), pause()], { maxSurge: 1, maxUnavailable: 0 }), {
    replicas: 2,
  });
  const ready = follow(app, () => app.pods().filter(isReady).length);
  expect(ready).toEqual([3]);

  app.restart();
  await command(app, 'promote');
  expect(Math.min(...ready)).toBe(2);
  expect([app.status.phase, app.sizes]).toEqual(['Healthy', { v2: 2 }]);
});

it.each([
  ['a routed canary', canary([], { ...via.istio, scaleDownDelaySeconds: 300 })],
  ['blue-green', blueGreen({ scaleDownDelaySeconds: 300 })],
])(
  'is not degraded by a scale-down delay longer than the progress deadline, with %s',
  async (_, strategy) => {
    const app = await anUpdate(strategy, { progressDeadlineSeconds: 60 });
    const phases = follow(app, () => app.status.phase);
    await app.world.comeToRest();
    expect([phases, app.sizes]).toEqual([['Healthy'], { v2: 4 }]);
  },
);
