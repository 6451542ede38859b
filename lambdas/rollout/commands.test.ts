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

const strategy = canary([weight(25), pause(), weight(50), pause()]);
const paused = () => anUpdate(strategy);

describe('promote', () => {
  it('ends one pause', async () => {
    const app = await paused();
    await command(app, 'promote');
    expect(app.sizes).toEqual({ v1: 2, v2: 2 });
  });

  it('in full ends them all', async () => {
    const app = await paused();
    await command(app, 'promoteFull');
    expect(app.sizes).toEqual({ v2: 4 });
    expect(app.status.promoteFull).toBeUndefined();
  });

  it.each(['promote', 'promoteFull'] as const)('(%s) is refused beside a new template', async (name) => {
    const app = await paused();
    app[name]();
    await deploy(app, 'v3');
    expect(app.sizes).toEqual({ v1: 3, v3: 1 });
    expect(app.events('CommandIgnored')).toEqual([expect.stringContaining('revision 3 started over')]);
  });

  it('is refused beside an abort', async () => {
    const app = await paused();
    app.promote();
    await command(app, 'abort');
    expect(app.events('CommandIgnored')).toEqual(['Ignored promote: an abort overrides it']);
  });
});

describe('abort', () => {
  async function aborted() {
    const app = await paused();
    await command(app, 'abort');
    return app;
  }

  it('gives the pods back to the stable version', async () => {
    const app = await aborted();
    expect(app.sizes).toEqual({ v1: 4 });
    expect(app.status).toMatchObject({
      phase: 'Degraded',
      message: 'RolloutAborted: Rollout aborted update to revision 2',
    });
  });

  it('survives landing between a read and a status write', async () => {
    const app = await paused();
    app.world.raceWrite(1, () => app.abort());
    await command(app, 'promote');
    expect([app.sizes, app.status.abort]).toEqual([{ v1: 4 }, true]);
  });

  it('is undone by a retry, from the first step', async () => {
    const app = await aborted();
    await command(app, 'retry');
    expect([app.sizes, app.status.currentStepIndex]).toEqual([{ v1: 3, v2: 1 }, 1]);
  });

  it('is undone by a promotion in full, but not by a plain one', async () => {
    const app = await aborted();
    await command(app, 'promote');
    expect(app.events('CommandIgnored')).toEqual([expect.stringContaining('retry it first')]);
    await command(app, 'promoteFull');
    expect(app.sizes).toEqual({ v2: 4 });
  });

  it('lets the replica count through', async () => {
    const app = await aborted();
    await edit(app, { replicas: 7 });
    expect(app.sizes).toEqual({ v1: 7 });
  });

  it('is refused when no update is under way', async () => {
    const app = await aRollout(strategy);
    await command(app, 'abort');
    expect(app.status.phase).toBe('Healthy');
    expect(app.events('CommandIgnored')).toEqual(['Ignored abort: no update is under way']);
  });
});

describe('spec.paused', () => {
  it('holds a new template back until it is cleared', async () => {
    const app = await aRollout(strategy);
    app.edit({ paused: true });
    await deploy(app, 'v2');
    expect([app.sizes, app.status.message]).toEqual([{ v1: 4 }, 'manually paused']);
    await edit(app, { paused: false });
    expect(app.sizes).toEqual({ v1: 3, v2: 1 });
  });

  it('lets the replica count and an abort through', async () => {
    const app = await paused();
    await edit(app, { paused: true, replicas: 8 });
    expect(app.sizes).toEqual({ v1: 6, v2: 2 });
    await command(app, 'abort');
    expect(app.sizes).toEqual({ v1: 8 });
  });
});

describe('restart', () => {
  const survivors = (before: any[], after: any[]) =>
    after.filter((pod) => before.some(({ metadata }) => metadata.uid === pod.metadata.uid));

  it('replaces every pod when it is due, with no new revision', async () => {
    const app = await aRollout(strategy);
    const old = app.pods();
    app.restart(60);
    await wait(app, 55);
    expect(survivors(old, app.pods())).toHaveLength(4);
    await wait(app, 10);
    expect(survivors(old, app.pods())).toEqual([]);
    expect([app.replicaSets.length, app.status.restartedAt]).toEqual([1, app.rollout.spec.restartAt]);
  });

  it.each([2, 7])('has one spare pod at a time between all versions (%i)', async (seed) => {
    const app = await anUpdate(canary([weight(50), pause()]), { replicas: 1 }, aWorld({}, { seed }));
    const pods = follow(app, () => app.pods().length);
    const wanted = follow(app, () => app.sizes.v1! + app.sizes.v2!);
    await command(app, 'restart');
    expect([Math.max(...pods), wanted]).toEqual([3, [2, 3, 2, 3, 2]]);
  });

  it.each([
    ['in one pool', {}, 1],
    ['behind their own Services', services, 2],
  ])('takes down as many pods as maxUnavailable allows, with versions %s', async (_, rest, fewest) => {
    const app = await anUpdate(canary([weight(25), pause()], { maxUnavailable: '75%', ...rest }));
    const available = follow(
      app,
      () => app.replicaSets.flatMap((each) => app.world.workloads.availableIn(each)).length,
    );
    await command(app, 'restart');
    expect([Math.min(...available), app.status.restartedAt]).toEqual([fewest, app.rollout.spec.restartAt]);
  });

  it('waits for a disruption budget to have room', async () => {
    const app = await aRollout(strategy);
    app.world.workloads.minReady = 4;
    await command(app, 'restart');
    expect(app.status.message).toBe('rollout is restarting');
    app.world.workloads.minReady = 3;
    await wait(app, 300);
    expect(app.status.phase).toBe('Healthy');
  });
});
