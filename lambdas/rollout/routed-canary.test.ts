import {
  anUpdate,
  aRollout,
  canary,
  canaryScale,
  command,
  deploy,
  edit,
  follow,
  pause,
  via,
  wait,
  weight,
} from '../../test/simulation/rollout/scenario.ts';

const halfway = [weight(50), pause()];

describe.each(Object.entries(via))('a canary routed through %s', (_, routing) => {
  it('gets pods, then traffic, then takes over', async () => {
    const app = await aRollout(canary(halfway, routing));
    app.world.workloads.stall(60);
    await deploy(app, 'v2');
    expect([app.sizes, app.traffic]).toEqual([{ v1: 4, v2: 2 }, { v1: 100 }]);

    await wait(app, 60);
    expect(app.traffic).toEqual({ v1: 50, v2: 50 });

    await command(app, 'promote');
    expect([app.stable, app.traffic]).toEqual(['v2', { v2: 100 }]);
  });
});

describe('a routed canary', () => {
  it('has its weight put back after drift', async () => {
    const app = await anUpdate(canary(halfway, via.istio));
    app.overwriteRouters(0);
    await wait(app);
    expect(app.traffic).toEqual({ v1: 50, v2: 50 });
  });

  it('pins the stable Service again only when that costs it no pods that it needs', async () => {
    const app = await anUpdate(canary([], via.istio));
    app.world.workloads.stall(10);
    app.unpinServices();
    await edit(app, { replicas: 8 });
    expect(app.selectedBy('stable')).toBe('unpinned');
    await wait(app, 10);
    expect(app.selectedBy('stable')).toBe('v2');
  });

  it('can have its size set apart from its weight', async () => {
    const app = await anUpdate(canary([canaryScale({ replicas: 3 }), weight(5), pause()], via.istio));
    expect([app.sizes, app.traffic]).toEqual([
      { v1: 4, v2: 3 },
      { v1: 95, v2: 5 },
    ]);
  });

  it('has at least minPodsPerReplicaSet pods', async () => {
    const app = await anUpdate(canary([weight(5), pause()], { ...via.istio, minPodsPerReplicaSet: 2 }));
    expect(app.sizes).toEqual({ v1: 4, v2: 2 });
  });

  it('swaps the roles of ping and pong, and moves only the selector that has no traffic', async () => {
    const app = await anUpdate(canary(halfway, via.albPingPong));
    const { stablePingPong } = app.status.canary;
    const selected = follow(app, () => [app.selectedBy('ping'), app.selectedBy('pong'), app.traffic]);
    await command(app, 'promote');
    expect(app.status.canary.stablePingPong).not.toBe(stablePingPong);
    expect(selected).toEqual([
      ['v1', 'v2', { v1: 50, v2: 50 }],
      ['v1', 'v2', { v2: 100 }],
      ['v2', 'v2', { v2: 100 }],
    ]);
  });

  it('splits a load balancer between ping and pong, and a mesh beside it between stable and canary', async () => {
    const app = await anUpdate(canary(halfway, via.albPingPongAndIstio));
    const shares = () => app.routes.map(({ shares }) => shares.get(app.status.currentPodHash));
    const selected = () => ['ping', 'pong', 'stable', 'canary'].map((name) => app.selectedBy(name));
    expect([shares(), selected()]).toEqual([
      [50, 50],
      ['v1', 'v2', 'v1', 'v2'],
    ]);
    await command(app, 'promote');
    expect([shares(), selected()]).toEqual([
      [100, 100],
      ['v2', 'v2', 'v2', 'v2'],
    ]);
  });

  it('moves the stable and canary Services beside ping-pong, though no router uses them', async () => {
    const app = await anUpdate(canary(halfway, via.albPingPongAndServices));
    expect([app.selectedBy('stable'), app.selectedBy('canary')]).toEqual(['v1', 'v2']);
    await command(app, 'abort');
    expect([app.selectedBy('stable'), app.selectedBy('canary')]).toEqual(['v1', 'v1']);
  });

  it('has taken the traffic back by the time that it reports an abort', async () => {
    const app = await anUpdate(canary(halfway, via.istio));
    const seen = follow(app, () => `${app.status.phase} ${app.routes[0].shares.get(app.status.stableRS)}`);
    await command(app, 'abort');
    expect(seen).toEqual(['Paused 50', 'Paused 100', 'Degraded 100']);
  });

  it('evicts no pod uncovered from a canary that has too few for its weight', async () => {
    const app = await anUpdate(canary([weight(100), pause(), weight(0), pause()], via.istio), {
      replicas: 2,
    });
    app.world.workloads.stall(60);
    app.edit({ replicas: 5 });
    app.promote();
    await command(app, 'restart');
    expect(app.traffic).toEqual({ v2: 100 });
    expect(
      app.pods('v2').filter(({ metadata }) => metadata.creationTimestamp < app.rollout.spec.restartAt),
    ).toHaveLength(2);
  });

  it('keeps the old version for the scale-down delay', async () => {
    const app = await anUpdate(canary([], { ...via.istio, scaleDownDelaySeconds: 100 }));
    await wait(app, 90);
    expect(app.sizes).toEqual({ v1: 4, v2: 4 });
    await wait(app, 10);
    expect(app.sizes).toEqual({ v2: 4 });
  });

  it('loses its traffic at once on abort, and its pods after the abort delay', async () => {
    const app = await anUpdate(canary(halfway, via.istio));
    await command(app, 'abort');
    expect([app.sizes, app.traffic]).toEqual([{ v1: 4, v2: 2 }, { v1: 100 }]);
    await wait(app, 30);
    expect(app.sizes).toEqual({ v1: 4 });
  });
});

describe('a canary at 75% with dynamicStableScale', () => {
  const dynamic = { ...via.istio, dynamicStableScale: true };
  const steps = [weight(25), weight(75), pause()];

  it('shrinks the stable version with its share', async () => {
    const app = await anUpdate(canary(steps, dynamic));
    await edit(app, { replicas: 8 });
    expect(app.sizes).toEqual({ v1: 2, v2: 6 });
  });

  it('holds an abort until the stable version has the pods', async () => {
    const app = await anUpdate(canary(steps, dynamic));
    app.world.workloads.stall(60);
    const traffic = follow(app, () => app.traffic);
    await command(app, 'abort');
    expect([app.sizes, traffic]).toEqual([{ v1: 4, v2: 3 }, [{ v1: 25, v2: 75 }]]);
    await wait(app, 60);
    expect([app.sizes, app.traffic]).toEqual([{ v1: 4 }, { v1: 100 }]);
  });

  it('is replaced by a third version even if the stable one has no working pod', async () => {
    const app = await anUpdate(canary(steps, dynamic));
    app.world.workloads.breakImage('v1');
    await wait(app);
    await deploy(app, 'v3');
    await command(app, 'promote');
    expect(app.traffic).toEqual({ v3: 100 });
  });

  it('keeps the pods that serve an unpinned stable Service when a step lowers the weight', async () => {
    const lowering = [weight(75), pause(), weight(25), pause()];
    const app = await anUpdate(canary(lowering, dynamic), { image: 'broken' });
    await command(app, 'promote');
    expect(app.pods('v2')).toHaveLength(3);
  });

  it('is not aborted onto a stable Service that never had a pod to be pinned to', async () => {
    const app = await anUpdate(canary(steps, dynamic), { image: 'broken' });
    await command(app, 'abort');
    expect(app.pods('v2')).toHaveLength(3);
  });
});
