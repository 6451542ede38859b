import { BRISK, otherScenarios } from '../../test/e2e/isbservice-scenarios.ts';
import { aSimulatedStream } from '../../test/simulation/isbservice/scenario.ts';

it.each(otherScenarios)('%s', async (_, scenario) => {
  const { stream, world } = aSimulatedStream(BRISK);
  await scenario(stream);
  await world.comeToRest();
  expect(world.lastPlan?.terminal).toBeUndefined();
});
