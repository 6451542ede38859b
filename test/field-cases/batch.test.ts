import { aRelease, command, deploy } from '../simulation/batch/scenario.ts';
import { aHook, inBatches } from '../support/batches.ts';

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
