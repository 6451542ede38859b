import { kinds } from '../../shared/kube/kinds.ts';
import { routesIn } from '../../test/simulation/rollout/data-plane.ts';
import { named, trafficSplit } from '../../test/simulation/rollout/manifests.ts';
import {
  anUpdate,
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
} from '../../test/simulation/rollout/scenario.ts';

const halfway = [weight(50), pause()];

describe('an edit in mid-update that drops', () => {
  it.each([
    ['trafficRouting', canary(halfway, services)],
    ['trafficRouting and the Services', canary(halfway)],
    ['one router for another', canary(halfway, via.alb)],
    ['the canary for blue-green', blueGreen({ autoPromotionEnabled: false })],
  ])('%s winds the old routes down, for good', async (_, strategy) => {
    const old = canary([headerRoute(), ...halfway], via.istioAndSmi);
    const app = await anUpdate(old);
    app.apply(strategy);
    await wait(app, 10);
    expect([app.status.phase, app.world.store.all(trafficSplit)]).toEqual(['Paused', []]);

    const mesh = follow(app, () =>
      routesIn(app.world.store, canary([], via.istio)).map(({ weights }) => weights),
    );
    await command(app, 'promote');
    await deploy(app, 'v3');
    expect([app.stable, mesh]).toEqual(['v2', [[{ stable: 100, canary: 0 }]]]);
  });

  it('a managed route takes that route down, and then goes back to its weight', async () => {
    const app = await anUpdate(canary([headerRoute(), ...halfway], via.alb));
    app.apply(canary(halfway, via.albAlone));
    await wait(app, 10);
    expect([app.routes.length, app.traffic]).toEqual([1, { v1: 50, v2: 50 }]);
    const { annotations } = app.world.store.get(named(kinds.ingress)).metadata;
    expect(JSON.stringify(annotations)).not.toContain('testers');
  });

  it('a Service unpins it', async () => {
    const app = await anUpdate(canary(halfway, services));
    app.apply(canary(halfway, { stableService: 'stable' }));
    await wait(app);
    expect([app.selectedBy('stable'), app.selectedBy('canary')]).toEqual(['v1', 'unpinned']);
  });

  it('the router waits for a shrunken stable version to grow back, and says what it is doing', async () => {
    const app = await anUpdate(canary(halfway, { ...via.istio, dynamicStableScale: true }));
    app.world.workloads.stall(60);
    app.apply(canary(halfway));
    await wait(app, 30);
    expect([app.traffic, app.status.message]).toEqual([
      { v1: 50, v2: 50 },
      'Rewiring: Taking down the routes that the spec no longer names',
    ]);
    await wait(app, 60);
    expect([app.status.phase, app.sizes]).toEqual(['Paused', { v1: 2, v2: 2 }]);
  });
});

it('moves no weight for an edit to the steps that keeps it', async () => {
  const app = await anUpdate(canary(halfway, via.istio));
  const traffic = follow(app, () => app.traffic);
  app.apply(canary([...halfway, weight(80)], via.istio));
  await wait(app);
  expect(traffic).toEqual([{ v1: 50, v2: 50 }]);
});

it('keeps a paused update within its surge when an edit drops the router', async () => {
  const app = await anUpdate(canary([canaryScale({ replicas: 4 }), pause()], via.istio));
  app.edit({ paused: true });
  app.apply(canary([pause()]));
  await wait(app, 60);
  expect(app.sizes).toEqual({ v1: 4, v2: 1 });
});
