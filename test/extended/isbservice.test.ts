import { jest } from '@jest/globals';
import { BRISK, otherScenarios } from '../e2e/isbservice/scenarios.ts';
import { numaflowCrds } from '../support/numaflow/index.ts';
import { SCENARIO_TIMEOUT_MS, useStreams } from '../support/numaflow/sandbox.ts';

jest.setTimeout(SCENARIO_TIMEOUT_MS);

const runScenario = useStreams(numaflowCrds, BRISK);

it.concurrent.each(otherScenarios)('%s', (_, scenario) => runScenario(scenario));
