import { anUpdate, canary, deploy, via, wait } from '../../../test/simulation/rollout/scenario.ts';

it('passes although the canary Service holds a superseded version', async () => {
  const app = await anUpdate(canary([], { ...via.istio, scaleDownDelaySeconds: 100 }));
  app.world.store.listeners.push(({ after }) => {
    if (after?.metadata.name === 'canary' && app.selectedBy('canary') === 'v1')
      app.world.clock.after(0, () => app.setImage('broken'));
  });
  await deploy(app, 'v1');
  expect(app.selectedBy('canary')).toBe('v1');

  await wait(app, 580);
  expect(app.status.phase).toBe('Progressing');
  await wait(app, 20);
  expect(app.status.message).toMatch(/^ProgressDeadlineExceeded/);
});
