import { aWorld } from '../../../test/simulation/rollout/scenario.ts';
import { addHeartbeat, towpath } from '../../../test/support/operator.ts';

it.each([
  [{}, /administrator$/],
  [{ intake: 'both' }, /adding --webhook-url as/],
  [{ holdingWebhook: true }, /adding --holding-webhook-url as/],
  [{ intake: 'webhook', holdingWebhook: true }, /adding --webhook-url and --holding-webhook-url as/],
])('names the webhooks that a repair of %j must keep', async (settings, fix) => {
  const world = aWorld();
  addHeartbeat(world, settings);
  const { findings } = (await towpath(world, 'doctor --no-aws -o json')).json;

  expect(findings.find(({ check }) => check === 'CRDs').fix).toMatch(fix);
});
