import { dataScenarios } from '../../test/e2e/isbservice/data.ts';
import { podScenarios } from '../../test/e2e/isbservice/pods.ts';
import { BRISK, upgradeScenarios } from '../../test/e2e/isbservice/upgrades.ts';
import { aSimulatedStream } from '../../test/simulation/isbservice/scenario.ts';

describe.each([
  ['none', upgradeScenarios],
  ['defaults', { ...dataScenarios, ...podScenarios }],
] as const)('on a server that adds %s', (habits, scenarios) => {
  it.each(Object.entries(scenarios))('%s', async (_, scenario) => {
    const { stream, world } = aSimulatedStream(BRISK, habits);
    await scenario(stream);
    await world.comeToRest();
    expect(world.lastPlan?.terminal).toBeUndefined();
  });
});
