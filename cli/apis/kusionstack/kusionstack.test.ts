import { aRelease, anUpdate, deploy, wait } from '../../../test/simulation/batch/scenario.ts';
import { aHook, inBatches, stopBefore } from '../../../test/support/batches.ts';
import { towpath } from '../../../test/support/operator.ts';

const STOPS = inBatches(1, stopBefore(3), stopBefore('100%'));

/** The simulation checks that no more commands are answered than were given. */
function give(app, line: string) {
  app.given.commands++;
  return towpath(app.world, line);
}

it('continues past one breakpoint at a time, however often it is asked', async () => {
  const app = await anUpdate(STOPS);
  expect((await towpath(app.world, 'status web --wait')).code).toBe(5);

  expect((await give(app, 'promote web')).out).toContain('ends the pause');
  expect((await towpath(app.world, 'promote web')).out).toContain('nothing to send');
  await wait(app);
  expect(app.images).toBe('v1 v1 v2 v2 v2');

  await give(app, 'resume web');
  expect((await towpath(app.world, 'status web --wait')).code).toBe(0);
  expect(app.images).toBe('v2 v2 v2 v2 v2');
});

it('shows batches, workloads and pods within 80 columns', async () => {
  const app = await anUpdate(STOPS, { second: 'east' });
  const { out } = await towpath(app.world, 'status web', { columns: 80 });
  expect(out).toMatch(/east[^]*web-4[^]*Next: towpath promote/);
  expect(out.split('\n').filter((line) => line.length > 80)).toEqual([]);
});

it.each(['--wait', '--direct'])('cancels with abort %s, and says which pods stay updated', async (flag) => {
  const app = await anUpdate(STOPS);
  app.world.isWatchDown = flag === '--direct';
  const { code, out } = await give(app, `abort web ${flag} --timeout 2m`);
  expect([code, app.status.phase]).toEqual([0, 'Canceled']);
  expect(out).toContain('Pods on the new revision, which keep their traffic: 1');
});

it('retries a run that a hook has stopped', async () => {
  const webhooks = [
    aHook('approval', 'http://hooks.invalid', { failureThreshold: 1, failurePolicy: 'Fail' }),
  ];
  const app = await aRelease({ ...inBatches('100%'), webhooks });
  app.hooks.answer = () => ({ code: 'Error', message: 'not today' });
  await deploy(app, 'v2');
  expect((await towpath(app.world, 'status web --wait')).code).toBe(2);
  expect((await towpath(app.world, 'promote web')).err).toContain('Use retry');

  app.hooks.answer = () => ({ code: 'OK' });
  await give(app, 'retry web');
  expect((await towpath(app.world, 'status web --wait')).code).toBe(0);
  expect(app.images).toBe('v2 v2 v2 v2 v2');
});

it.each([
  ['abort', 'no run is under way'],
  ['promote --full', 'cannot skip every step'],
  ['undo', 'Put the old one back'],
])('says why %s does not apply at rest', async (verb, reason) => {
  const { world } = await aRelease(STOPS);
  expect(await towpath(world, `${verb} web`)).toMatchObject({
    code: 3,
    err: expect.stringContaining(reason),
  });
});
