import {
  anUpdate,
  aRollout,
  aWorld,
  canary,
  command,
  deploy,
  edit,
  follow,
  pause,
  services,
  wait,
  weight,
} from '../../test/simulation/rollout/scenario.ts';

describe('a first deploy', () => {
  it('skips the steps', async () => {
    const app = await aRollout(canary([weight(25), pause()]));
    expect(app.sizes).toEqual({ v1: 4 });
    expect(app.status).toMatchObject({ phase: 'Healthy', currentStepIndex: 2 });
  });
});

describe('a canary holding at 20% for ten minutes', () => {
  const holding = () => anUpdate(canary([weight(20), pause('10m'), weight(50), pause()]), { replicas: 10 });

  it('changes nothing until the pause ends', async () => {
    const app = await holding();
    const written = app.world.writes.length;
    await wait(app, 590);
    expect(app.sizes).toEqual({ v1: 8, v2: 2 });
    expect(app.world.writes).toHaveLength(written);
  });

  it('goes on by itself to the next pause, and stays there', async () => {
    const app = await holding();
    await wait(app, 86_400);
    expect(app.sizes).toEqual({ v1: 5, v2: 5 });
    expect(app.status).toMatchObject({ phase: 'Paused', message: 'CanaryPauseStep', currentStepIndex: 3 });
  });

  it('keeps its share when the replica count changes', async () => {
    const app = await holding();
    await edit(app, { replicas: 20 });
    expect(app.sizes).toEqual({ v1: 16, v2: 4 });
  });

  it('starts over for a new template', async () => {
    const app = await holding();
    await command(app, 'promote');
    await deploy(app, 'v3');
    expect(app.sizes).toEqual({ v1: 8, v3: 2 });
  });

  it('starts over when the steps are edited', async () => {
    const app = await holding();
    await edit(app, { strategy: canary([weight(10), pause()]) });
    expect(app.sizes).toEqual({ v1: 9, v2: 1 });
  });

  it('goes back to the stable template without the steps', async () => {
    const app = await holding();
    await deploy(app, 'v1');
    expect(app.sizes).toEqual({ v1: 10 });
    expect(app.events('SkipSteps')).toHaveLength(1);
  });
});

describe('a canary with no router', () => {
  it('takes its Services along', async () => {
    const app = await aRollout(canary([weight(50), pause()], services));
    const selected = follow(app, () => `${app.selectedBy('stable')} ${app.selectedBy('canary')}`);
    await deploy(app, 'v2');
    await command(app, 'promote');
    expect(selected).toEqual(['v1 v1', 'v1 v2', 'v2 v2']);
  });

  it('gives up no more than maxUnavailable to pods that never start', async () => {
    const app = await aRollout(canary([], { maxSurge: 1, maxUnavailable: 2 }), { replicas: 10 });
    await deploy(app, 'broken');
    expect(app.sizes).toEqual({ v1: 8, broken: 3 });
  });

  it('comes back within maxSurge when the replica count is cut while new pods are not starting', async () => {
    const app = await aRollout(canary([], { maxSurge: 2, maxUnavailable: 0 }));
    await deploy(app, 'broken');
    await edit(app, { replicas: 8 });
    expect(app.sizes).toEqual({ v1: 4, broken: 6 });
    await edit(app, { replicas: 4 });
    expect(app.sizes).toEqual({ v1: 4, broken: 2 });
  });

  it.each([1, 2, 3, 4])(
    'stays within maxSurge when a version grows and at once has to shrink (%i)',
    async (seed) => {
      const strategy = canary([weight(25), pause(), weight(0), weight(50)], {
        maxSurge: 0,
        maxUnavailable: 1,
      });
      const app = await anUpdate(strategy, {}, aWorld({}, { seed, replicaSetSync: 100, podStart: 1 }));
      const podCounts = follow(app, () => app.pods().length);
      await command(app, 'promote');
      expect(app.sizes).toEqual({ v2: 4 });
      expect(Math.max(...podCounts)).toBe(4);
    },
  );
});

describe('a canary whose stable version has no working pod', () => {
  const broken = { image: 'broken', replicas: 10 };

  it('does not wait to hand pods back to it', async () => {
    const app = await anUpdate(canary([weight(80), weight(50)], { maxSurge: 1, maxUnavailable: 0 }), broken);
    expect(app.sizes).toEqual({ v2: 10 });
  });

  it("is not held up by a restart's spare pod", async () => {
    const app = await anUpdate(canary([weight(10), pause()], { maxSurge: 0, maxUnavailable: 1 }), broken);
    await command(app, 'restart');
    await command(app, 'promote');
    await wait(app);
    expect([app.sizes, app.status.phase]).toEqual([{ v2: 10 }, 'Healthy']);
  });

  it('takes the room for a third version from it, not from the pods that work', async () => {
    const app = await anUpdate(canary([weight(20), pause()], { maxSurge: 0, maxUnavailable: 1 }), broken);
    await deploy(app, 'v3');
    expect(app.sizes).toEqual({ broken: 6, v2: 2, v3: 2 });
    await command(app, 'promote');
    expect(app.sizes).toEqual({ v3: 10 });
  });
});
