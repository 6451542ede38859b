import { jest } from '@jest/globals';
import { numaplaneKinds } from '../../shared/api/numaplane/kinds.ts';
import { numaflowCrds } from '../support/numaflow/index.ts';
import { nickname } from '../support/numaflow/manifests.ts';
import { SCENARIO_TIMEOUT_MS, useStreams } from '../support/numaflow/sandbox.ts';
import { BRISK, coreScenarios } from './isbservice/scenarios.ts';

jest.setTimeout(SCENARIO_TIMEOUT_MS);

const runScenario = useStreams(numaflowCrds, BRISK);

it.concurrent.each(coreScenarios)('%s', (_, scenario) => runScenario(scenario));

it.concurrent("the guide's example takes a new version", () =>
  runScenario(async (stream, cluster) => {
    const on = (state: string, version: string) => [
      `${state} service ${nickname(version)}`,
      `${state} example.com/orders:v1 on ${nickname(version)}`,
    ];
    await cluster.applyFile('examples/buffer-service.yaml');
    await stream.has(...on('promoted', '2.10.17'));
    await stream.eventually('the pods run', async () =>
      expect(await stream.pods()).toEqual({ 'orders-0': 2 }),
    );

    const schedule = (assessmentSchedule: string) =>
      stream.patch(numaplaneKinds.pipelineRollout, 'orders', {
        spec: { strategy: { progressive: { assessmentSchedule } } },
      });
    await schedule('0,600,600,1');
    await stream.patch(numaplaneKinds.serviceRollout, 'buffer', {
      spec: { interStepBufferService: { spec: { jetstream: { version: '2.10.29' } } } },
    });
    await stream.has(...on('promoted', '2.10.17'), ...on('trial', '2.10.29'));
    await stream.eventually('the pods are split', async () => {
      expect(await stream.pods()).toEqual({ 'orders-0': 1, 'orders-1': 1 });
    });
    expect(await cluster.kubectl('get', 'isbservicerollouts')).toMatch(/^buffer .* Pending +Progressive$/m);

    await schedule(BRISK.schedule);
    await stream.has(...on('promoted', '2.10.29'));
    await stream.reports('buffer', { phase: 'Deployed' });
  }),
);
