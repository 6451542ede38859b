import { anUpdate, canary, deploy, via, wait } from '../../../test/simulation/rollout/scenario.ts';

it('passes although the canary Service holds a version beyond its scale-down delay', async () => {
  const app = await anUpdate(canary([], { ...via.istio, scaleDownDelaySeconds: 100 }));
  app.world.raceWrite(4, () => app.setImage('broken'));
  await deploy(app, 'v1');
  expect(app.selectedBy('canary')).toBe('v1');

  await wait(app, 680);
  expect(app.status.phase).toBe('Progressing');
  await wait(app, 20);
  expect(app.status.message).toMatch(/^ProgressDeadlineExceeded/);
});
