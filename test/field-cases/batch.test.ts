import type { App } from '../simulation/batch/app.ts';
import {
  anUpdate,
  aRelease,
  command,
  conditionIn,
  deploy,
  recordedAs,
  wait,
} from '../simulation/batch/scenario.ts';
import { spoil } from '../simulation/batch/troubles.ts';
import { aHook, inBatches, stopBefore } from '../support/batches.ts';

it('a run that is in error ends Canceled when it is canceled', async () => {
  const app = await aRelease({ ...inBatches('100%'), webhooks: [aHook('approval', 'http://hooks.invalid')] });
  app.hooks.answer = () => ({ code: 'Error' });
  await deploy(app, 'v2');
  expect(app.status).toMatchObject({ phase: 'Progressing', error: { code: 'Error' } });

  await command(app, 'cancel');
  expect([app.status.phase, app.rollout.status.phase]).toEqual(['Canceled', 'Initialized']);
});

describe('a StatefulSet gets an image that never starts', () => {
  it.each([undefined, 'pause', 'cancel'])(
    'and a revert replaces the stuck pod, after the command %s',
    async (given) => {
      const app = await deploy(await aRelease(inBatches(1, '100%')), 'broken');
      if (given) await command(app, given);
      expect(app.images).toBe('v1 v1 v1 v1 broken');

      await deploy(app, 'v1');
      expect(app.images).toBe('v1 v1 v1 v1 v1');
    },
  );

  it('and so does a mended image', async () => {
    const app = await deploy(await deploy(await aRelease(inBatches(1, '100%')), 'broken'), 'v3');
    expect(app.images).toBe('v3 v3 v3 v3 v3');
  });
});

describe('a gate is passed from outside', () => {
  const held = inBatches(1, stopBefore('100%'));

  async function scaled(app: App, ...sizes: number[]) {
    for (const replicas of sizes) {
      app.scale(replicas);
      await wait(app);
    }
    return recordedAs(app, 'NotHeld');
  }

  it('by a StatefulSet that is scaled to 0 and back, and the run says so', async () => {
    const app = await anUpdate(held, { replicas: 4 });
    expect(await scaled(app, 0, 4)).toEqual([expect.stringContaining('now counts revision v2 as stable')]);
    expect([app.images, conditionIn(app.status, 'Held').status]).toEqual(['v2 v2 v2 v2', 'False']);
  });

  it('by one that is waiting for its trigger, and the Rollout says so', async () => {
    const app = await anUpdate(held, { replicas: 4, spec: { triggerPolicy: 'Manual' } });
    expect(await scaled(app, 0, 4)).toHaveLength(1);
  });

  it('by one that grows past its partition', async () => {
    const app = await anUpdate(held, { replicas: 4 });
    expect(await scaled(app, 5)).toEqual([expect.stringContaining('more than the 1 of its pods')]);
  });

  it('but not by one that shrinks and grows back, or is released in full', async () => {
    const app = await anUpdate(held, { replicas: 4 });
    await scaled(app, 2, 4);
    await command(app, 'continue');
    expect([app.status.phase, recordedAs(app, 'NotHeld')]).toEqual(['Succeeded', []]);
  });
});

describe('a command and a template', () => {
  const tried = { ...inBatches('100%'), canary: { replicas: 1 } };
  const phasesOf = (app: App) => app.runs.map(({ status }) => status.phase);

  it.each(['rollout', 'run'] as const)(
    'a cancel on the %s stops a template that came before it',
    async (on) => {
      const app = await deploy(await anUpdate(tried), 'v3');
      await command(app, 'cancel', on);
      expect([phasesOf(app), recordedAs(app, 'OrderUnknown')]).toEqual([['Canceled'], []]);
    },
  );

  it.each(['rollout', 'run'] as const)(
    'a cancel on the %s that is seen with a template ends only the old run, and an Event says so',
    async (on) => {
      const app = await anUpdate(tried);
      app.world.isWatchDown = true;
      app.command('cancel', on);
      await deploy(app, 'v3');
      app.world.isWatchDown = false;
      await app.world.resync();
      await wait(app);
      expect([phasesOf(app), recordedAs(app, 'OrderUnknown').length]).toEqual([['Canceled', 'Paused'], 1]);
    },
  );

  it('at rest, a cancel that comes with a template stops it, and an Event says so', async () => {
    const app = await aRelease(tried);
    app.setImage('v2');
    await command(app, 'cancel');
    expect([phasesOf(app), recordedAs(app, 'OrderUnknown').length]).toEqual([['Canceled'], 1]);
  });

  it('at rest, a skip that comes with a template passes no step of its run', async () => {
    const app = await aRelease(tried);
    app.world.isWatchDown = true;
    app.command('force-skip-current-batch');
    await deploy(app, 'v2');
    app.world.isWatchDown = false;
    await app.world.resync();
    await wait(app);
    expect([app.images, recordedAs(app, 'CommandRefused').length]).toEqual(['v1 v1 v1 v1 v1', 1]);
  });
});

it('does not skip the canary of a batch run whose spec was unreadable at first', async () => {
  const strategy = { batch: { batches: [{ replicas: '100%' }] }, canary: { replicas: 1 } };
  const app = await aRelease(strategy);
  let mend: (() => void) | undefined;
  app.world.admission = () => void (mend ??= app.activeRun && spoil(app, 'shapelessRun'));
  await deploy(app, 'v2');
  mend!();
  await command(app, 'retry');
  expect([app.status.phase, app.images]).toEqual(['Paused', 'v1 v1 v1 v1 v1']);
});
