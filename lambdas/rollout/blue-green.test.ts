import {
  anUpdate,
  aRollout,
  blueGreen,
  command,
  deploy,
  edit,
  wait,
} from '../../test/simulation/rollout/scenario.ts';

const manual = { autoPromotionEnabled: false };

describe('a blue-green update', () => {
  it('previews at once, but goes live only at full size', async () => {
    const app = await aRollout(blueGreen());
    app.world.workloads.stall(60);
    await deploy(app, 'v2');
    expect([app.selectedBy('active'), app.selectedBy('preview')]).toEqual(['v1', 'v2']);
    await wait(app, 60);
    expect([app.selectedBy('active'), app.stable]).toEqual(['v2', 'v2']);
  });

  it('waits at its preview size for a promote', async () => {
    const app = await anUpdate(blueGreen({ ...manual, previewReplicaCount: 1, autoPromotionSeconds: 10 }));
    await wait(app, 3600);
    expect(app.sizes).toEqual({ v1: 4, v2: 1 });
    expect(app.status).toMatchObject({ phase: 'Paused', message: 'BlueGreenPause', HPAReplicas: 4 });
    await command(app, 'promote');
    expect([app.sizes, app.traffic]).toEqual([{ v1: 4, v2: 4 }, { v2: 100 }]);
  });

  it('goes live after autoPromotionSeconds', async () => {
    const app = await anUpdate(blueGreen({ autoPromotionSeconds: 60 }));
    await wait(app, 50);
    expect(app.traffic).toEqual({ v1: 100 });
    await wait(app, 10);
    expect(app.traffic).toEqual({ v2: 100 });
  });

  it('follows the replica count while it waits', async () => {
    const app = await anUpdate(blueGreen(manual));
    await edit(app, { replicas: 6 });
    expect(app.sizes).toEqual({ v1: 6, v2: 6 });
  });

  it('keeps the old version for thirty seconds', async () => {
    const app = await anUpdate(blueGreen());
    await wait(app, 20);
    expect(app.sizes).toEqual({ v1: 4, v2: 4 });
    await wait(app, 10);
    expect(app.sizes).toEqual({ v2: 4 });
  });

  it('lets only the newest old versions wait, up to the limit', async () => {
    const app = await anUpdate(blueGreen({ scaleDownDelaySeconds: 600, scaleDownDelayRevisionLimit: 1 }));
    await deploy(app, 'v3');
    expect(app.sizes).toEqual({ v2: 4, v3: 4 });
  });

  it('goes straight back to a version that is still waiting, and keeps it', async () => {
    const app = await anUpdate(blueGreen(manual));
    await command(app, 'promote');
    await deploy(app, 'v1');
    expect(app.traffic).toEqual({ v1: 100 });
    await wait(app, 60);
    expect(app.sizes).toEqual({ v1: 4 });
  });

  it.each([
    [30, { v1: 4 }],
    [0, { v1: 4, v2: 4 }],
  ])('aborted with a delay of %i ends as %j', async (abortScaleDownDelaySeconds, sizes) => {
    const app = await anUpdate(blueGreen({ ...manual, abortScaleDownDelaySeconds }));
    await command(app, 'abort');
    expect(app.sizes).toEqual({ v1: 4, v2: 4 });
    await wait(app, 30);
    expect([app.sizes, app.traffic]).toEqual([sizes, { v1: 100 }]);
  });
});
