import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import type { App } from '../../../test/simulation/rollout/app.ts';
import { named } from '../../../test/simulation/rollout/manifests.ts';
import {
  anUpdate,
  aRollout,
  blueGreen,
  canary,
  command,
  deploy,
  edit,
  pause,
  wait,
  weight,
} from '../../../test/simulation/rollout/scenario.ts';

const held = canary([weight(50), pause()]);
const A_TIME = expect.stringMatching(/Z$/);
const secondsTaken = ({ status: { duration } }: App) =>
  (Date.parse(duration.finishedAt) - Date.parse(duration.rolloutStartedAt)) / 1000;

it('times a first deploy until its pods are available', async () => {
  const app = await aRollout(canary());
  expect(app.status.duration).toEqual({
    rolloutStartedAt: A_TIME,
    finishedAt: A_TIME,
    completionStatus: 'Promoted',
  });
});

it.each([
  ['a pause with no end', held],
  ['a manual promotion', blueGreen({ autoPromotionEnabled: false })],
])('counts %s as waiting for a person', async (_, strategy) => {
  const app = await anUpdate(strategy);
  expect(app.status.duration).toEqual({ rolloutStartedAt: A_TIME, manualPauseStartedAt: A_TIME });
  await wait(app, 100);
  await command(app, 'promote');

  const { completionStatus, manualPauseStartedAt, totalManualPauseDurationSeconds } = app.status.duration;
  expect([completionStatus, manualPauseStartedAt]).toEqual(['Promoted', undefined]);
  expect(totalManualPauseDurationSeconds).toBeGreaterThanOrEqual(100);
  expect(totalManualPauseDurationSeconds).toBeLessThanOrEqual(secondsTaken(app));
  expect(secondsTaken(app)).toBeLessThanOrEqual(110);
});

it('does not count a timed pause so, and keeps the timing through a change of size', async () => {
  const app = await anUpdate(canary([pause(60)]));
  await wait(app, 60);
  const { duration } = app.status;
  expect(duration).toEqual({ rolloutStartedAt: A_TIME, finishedAt: A_TIME, completionStatus: 'Promoted' });
  await edit(app, { replicas: 8 });
  expect(app.status.duration).toEqual(duration);
});

it.each([
  ['FastPromoted', (app: App) => command(app, 'promoteFull')],
  ['Aborted', (app: App) => command(app, 'abort')],
  ['FastRolledBack', (app: App) => deploy(app, 'v1')],
])('ends the attempt as %s', async (completionStatus, act) => {
  const app = await anUpdate(held);
  const { rolloutStartedAt } = app.status.duration;
  await act(app);
  expect(app.status.duration).toMatchObject({ rolloutStartedAt, finishedAt: A_TIME, completionStatus });
});

it('says RolledBack as soon as an older version interrupts an update', async () => {
  const app = await anUpdate(held);
  await command(app, 'promote');
  await deploy(app, 'v3');
  await deploy(app, 'v1');
  expect([app.status.duration.completionStatus, app.status.duration.finishedAt]).toEqual([
    'RolledBack',
    undefined,
  ]);
});

it.each([
  ['a third image', (app: App) => deploy(app, 'v3')],
  ['a retry', (app: App) => command(app, 'abort').then(() => command(app, 'retry'))],
])('begins again with %s', async (_, act) => {
  const app = await anUpdate(held);
  const first = app.status.duration.rolloutStartedAt;
  await act(app);
  expect(app.status.duration).toEqual({ rolloutStartedAt: A_TIME, manualPauseStartedAt: A_TIME });
  expect(Date.parse(app.status.duration.rolloutStartedAt)).toBeGreaterThan(Date.parse(first));
});

it('writes nothing for a timing that an older CRD has dropped', async () => {
  const app = await anUpdate(held);
  app.world.store.merge(named(argoKinds.rollout), { status: { duration: null } }, 'status');
  const { resourceVersion } = app.rollout.metadata;
  await wait(app, 2000);
  expect(app.rollout.metadata.resourceVersion).toBe(resourceVersion);
});
