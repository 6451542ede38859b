import { istioKinds } from '../../shared/traffic/routers/istio/objects.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { aJudgedApp, trial } from '../../test/simulation/analysis/scenario.ts';
import type { App } from '../../test/simulation/rollout/app.ts';
import { HASH, named } from '../../test/simulation/rollout/manifests.ts';
import {
  anUpdate,
  aRollout,
  aWorld,
  blueGreen,
  canary,
  deploy,
  follow,
  pause,
  via,
  wait,
  weight,
} from '../../test/simulation/rollout/scenario.ts';

const halfway = [weight(50), pause()];
const dynamic = { ...via.istio, dynamicStableScale: true };
const defaults = { settleSeconds: undefined };

/** For each condition, the whole seconds from now until it first holds. */
function stopwatch(app: App, conditions: Record<string, () => unknown>): Record<string, number> {
  const { clock, store } = app.world;
  const began = clock.now;
  const times: Record<string, number> = {};
  store.listeners.push(() => {
    for (const [name, holds] of Object.entries(conditions)) {
      if (holds()) times[name] ??= Math.floor((clock.now - began) / 1000);
    }
  });
  return times;
}

async function pausedAtHalf(routing: object, spec: object = defaults) {
  const app = await anUpdate(canary(halfway, routing), spec);
  await wait(app, 200);
  return app;
}

describe('proxies get their time', () => {
  it.each([
    ['Istio', via.istio, undefined, 10],
    ['ALB', via.alb, undefined, 30],
    ['the slower of two routers', via.albAndIstio, undefined, 30],
    ['the annotation', via.alb, 3, 3],
  ])('to learn of pods, and then to follow the weight: %s', async (_, routing, settleSeconds, seconds) => {
    const app = await aRollout(canary(halfway, { ...routing, dynamicStableScale: true }), { settleSeconds });
    await wait(app, 60);
    const times = stopwatch(app, { weight: () => app.traffic.v2, cut: () => app.sizes.v1 < 4 });
    app.setImage('v2');
    await wait(app, 100);
    expect(times).toEqual({ weight: seconds, cut: 2 * seconds });
  });

  it("before an aborted canary's pods go, but its weight goes at once", async () => {
    const app = await pausedAtHalf({ ...via.istio, abortScaleDownDelaySeconds: 1 });
    const times = stopwatch(app, { weight: () => !app.traffic.v2, cut: () => !app.sizes.v2 });
    app.abort();
    await wait(app, 60);
    expect(times).toEqual({ weight: 0, cut: 10 });
  });

  it('to leave a superseded canary, and then its Service', async () => {
    const app = await pausedAtHalf(via.istio);
    const times = stopwatch(app, {
      weight: () => !app.traffic.v2,
      selector: () => app.selectedBy('canary') === 'v3',
      cut: () => !app.sizes.v2,
    });
    app.setImage('v3');
    await wait(app, 100);
    expect(times).toMatchObject({ weight: 0, selector: 10 });
    expect(times.cut).toBeGreaterThanOrEqual(20);
  });

  it('to follow the active Service, even with no scale-down delay', async () => {
    const app = await aRollout(blueGreen({ scaleDownDelaySeconds: 0 }), defaults);
    const times = stopwatch(app, { selector: () => app.traffic.v2, cut: () => !app.sizes.v1 });
    app.setImage('v2');
    await wait(app, 60);
    expect(times).toEqual({ selector: 0, cut: 5 });
  });

  it('but not again for a version that the active Service left long ago', async () => {
    const strategy = blueGreen({ scaleDownDelaySeconds: 600, scaleDownDelayRevisionLimit: 1 });
    const app = await anUpdate(strategy, defaults);
    await wait(app, 10);
    app.setImage('v3');
    await wait(app, 2);
    expect([app.stable, app.sizes]).toEqual(['v3', { v2: 4, v3: 4 }]);
  });

  it.each([1, 2, 3, 4])('though the invocation dies at write %i after the weight is due', async (nth) => {
    const app = await anUpdate(canary(halfway, dynamic), defaults);
    const times = stopwatch(app, { weight: () => app.traffic.v2, cut: () => app.sizes.v1 < 4 });
    app.world.crashAfterWrite(nth, 0);
    await wait(app, 60);
    expect(times.cut! - times.weight!).toBeGreaterThanOrEqual(10);
  });

  it('and the Rollout says what it waits for', async () => {
    const app = await anUpdate(canary(halfway, via.istio), defaults);
    expect(app.world.lastPlan?.waitingFor).toBe('proxies to catch up, which may take 10 s');
  });

  it('unless AWS confirms that the load balancer has caught up', async () => {
    const world = aWorld({ perform: async () => ({ verified: true, message: '' }) });
    world.settings.verifyTargetGroups = true;
    const app = await aRollout(canary(halfway, via.albAlone), defaults, world);
    world.monitors.length = 0;
    const times = stopwatch(app, { weight: () => app.traffic.v2 });
    app.setImage('v2');
    await wait(app, 60);
    expect(times).toEqual({ weight: 5 });
  });
});

it('sends the old version no request once the new one has had them all', async () => {
  const app = await pausedAtHalf(via.istio);
  const traffic = follow(app, () => app.traffic);
  app.promote();
  await wait(app, 100);
  expect(traffic).toEqual([{ v1: 50, v2: 50 }, { v2: 100 }]);
});

it('refuses a settle time that is not a number of seconds', async () => {
  const app = await aRollout(canary(), { settleSeconds: -1 });
  expect(app.status.message).toContain(
    'settle-seconds]: must be a number of seconds from 0 to 3600, but is "-1"',
  );
});

describe('a Service that a route names', () => {
  it('keeps one stable pod at a weight of 100', async () => {
    const app = await anUpdate(canary([weight(100), pause()], dynamic));
    expect([app.sizes, app.traffic]).toEqual([{ v1: 1, v2: 4 }, { v2: 100 }]);
  });

  it("borrows the canary's pods while that one is down, and gets no weight for them", async () => {
    const app = await anUpdate(canary([weight(100), pause()], dynamic));
    app.world.workloads.lose(app.pods('v1')[0], 20);
    await wait(app);
    expect(app.selectedBy('stable')).toBe('v2');
    await wait(app, 30);
    expect([app.selectedBy('stable'), app.traffic]).toEqual(['v1', { v2: 100 }]);
  });

  it('stays on the stable pods until the canary has one', async () => {
    const app = await aRollout(canary(halfway, via.istio));
    app.setImage('broken');
    await wait(app, 60);
    expect(app.selectedBy('canary')).toBe('v1');
  });

  it("is reported at once when the user's edit leaves it with no pod", async () => {
    const app = await anUpdate(canary(halfway, via.istio));
    const setTier = (tier: string | null) =>
      app.world.store.merge(named(kinds.service, 'canary'), { spec: { selector: { tier } } });
    setTier('gold');
    await wait(app, 1);
    const message = expect.stringContaining('Service canary selects none of the pods of revision 2');
    expect([app.events('NoPodsSelected'), app.traffic]).toEqual([[message], { v1: 100 }]);

    setTier(null);
    await wait(app);
    expect([app.condition('NoPodsSelected'), app.traffic]).toEqual([undefined, { v1: 50, v2: 50 }]);
  });
});

describe('a Service that asks for a port which the pods lack', () => {
  const askForHttp = (app: App, name: string) =>
    app.world.store.merge(named(kinds.service, name), {
      spec: { ports: [{ port: 80, targetPort: 'http' }] },
    });

  it('loses its weight to one that reaches its pods', async () => {
    const app = await anUpdate(canary(halfway, via.istio));
    askForHttp(app, 'canary');
    await wait(app, 1);
    expect([app.status.phase, app.traffic]).toEqual(['Degraded', { v1: 100 }]);
  });

  it.each([
    ['blue-green', blueGreen({ previewService: undefined }), ['active']],
    ['a canary', canary([weight(50)], via.istio), ['stable', 'canary']],
  ])('is reported, but does not hold up %s, if no other does better', async (_, strategy, services) => {
    const app = await aRollout(strategy);
    for (const name of services) askForHttp(app, name);
    await deploy(app, 'v2');
    expect([app.status.phase, app.stable]).toEqual(['Healthy', 'v2']);
    expect(app.condition('NoPodsSelected').message).toMatch(/reaches no pod: none has the named port/);
    expect(app.events('NoPodsSelected')).toHaveLength(1);
  });
});

it("has an experiment's subset come before its weight, and go after it, and its pods go last", async () => {
  const app = await aJudgedApp(canary([trial(10), pause()], via.istioSubsets), defaults);
  const subsets = () => app.world.store.get(named(istioKinds.destinationRule)).spec.subsets;
  const seen = follow(app, () => {
    const subset = subsets().find(({ name }: any) => !['stable', 'canary'].includes(name));
    const share = subset && app.routes[0].weights[`subset ${subset.name}`];
    const hasPods = app.experimentPods.some(({ metadata }) => metadata.labels[HASH]);
    return [hasPods && 'pods', subset && 'subset', share && 'weight'].filter(Boolean).join(' ');
  });
  const times = stopwatch(app, Object.fromEntries([2, 3, 4, 5].map((at) => [at, () => seen.length > at])));
  app.setImage('v2');
  await wait(app, 200);
  expect(seen).toEqual(['', 'pods', 'pods subset', 'pods subset weight', 'pods subset', 'pods', '']);
  expect([times[3]! - times[2]!, times[5]! - times[4]!]).toEqual([10, 10]);
});
