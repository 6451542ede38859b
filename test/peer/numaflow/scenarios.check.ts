import { jest } from '@jest/globals';
import { BRISK, scenarios } from '../../e2e/isbservice/scenarios.ts';
import { SCENARIO_TIMEOUT_MS, useStreams } from '../../support/numaflow/sandbox.ts';
import { crdsIn, startController } from './controller.ts';

jest.setTimeout(SCENARIO_TIMEOUT_MS);

describe.each([
  ['minimal', 'NUMAFLOW_MINIMAL_CRDS'],
  ['full', 'NUMAFLOW_FULL_CRDS'],
] as const)("with Numaflow's controller and its %s CRDs", (_, setting) => {
  const runScenario = useStreams(crdsIn(setting), BRISK, startController);

  it.concurrent.each(Object.entries(scenarios))('%s', (_, scenario) => runScenario(scenario));
});
