import { perform } from '../../lambdas/analysis/perform.ts';
import { aJudgedUpdate, watch } from '../simulation/analysis/scenario.ts';
import { canary, pause, wait, weight } from '../simulation/rollout/scenario.ts';
import { jobMetric, RunBench, second, specFromExample } from '../support/analysis.ts';
import { serve } from '../support/http-server.ts';

describe('Prometheus returns an empty vector, then NaN', () => {
  const vectors = {
    empty: [],
    NaN: [{ metric: {}, value: [1, 'NaN'] }],
    healthy: [{ metric: {}, value: [1, '0.99'] }],
  };
  let server;
  let vector;
  beforeAll(async () => {
    server = await serve(() => ({ status: 'success', data: { resultType: 'vector', result: vector } }));
  });
  afterAll(() => server.stop());

  /** One real measurement of the example template, with other conditions if they are given. */
  function measured(reply: string, conditions?: object) {
    vector = vectors[reply];
    const { metrics, args } = specFromExample('success-rate', { service: 'shop', prometheus: server.url });
    const metric = conditions ? { name: 'rate', provider: metrics[0].provider, ...conditions } : metrics[0];
    const ports: any = {
      kube: {},
      settings: { cluster: { signIn: 'kubeconfig' } },
      signal: new AbortController().signal,
    };
    return perform({ run: { name: 'check', namespace: 'shop', uid: '1' }, metric, args, secrets: [] }, ports);
  }

  describe.each(['empty', 'NaN'])('%s', (reply) => {
    it.each([{ successCondition: 'result[0] >= 0.95' }, { failureCondition: 'result[0] < 0.95' }])(
      'does not pass %j, and the run says that data was missing',
      async (conditions) => {
        const measurement = await measured(reply, conditions);
        const bench = new RunBench({
          metrics: [
            {
              name: 'rate',
              provider: { prometheus: { address: server.url, query: 'up' } },
              consecutiveErrorLimit: 0,
            },
          ],
        });
        await bench.at(0, measurement);
        expect(['Failed', 'Error', 'Inconclusive']).toContain(bench.status.phase);
        expect(bench.status.message).toContain('No data');
      },
    );

    it.each([
      ['len(result) == 0 || isNaN(result[0]) || result[0] >= 0.95', 'Successful'],
      ['len(result) > 0 && !isNaN(result[0]) && result[0] >= 0.95', 'Failed'],
    ])('obeys the guards in %s', async (successCondition, phase) => {
      expect((await measured(reply, { successCondition })).phase).toBe(phase);
    });
  });

  it.each([
    ['empty', 'Inconclusive'],
    ['NaN', 'Inconclusive'],
    ['healthy', 'Successful'],
  ])('the example template takes %s as %s', async (reply, phase) => {
    expect((await measured(reply)).phase).toBe(phase);
  });
});

describe("a Job's pod is stuck pulling its image", () => {
  async function stuck(fields = {}) {
    const bench = new RunBench({ metrics: [{ ...jobMetric('smoke'), ...fields }] });
    await bench.at(0);
    bench.podIs({ waiting: { reason: 'ImagePullBackOff' } });
    expect((await bench.at(10)).wakeAt).toEqual(second(20));
    expect(bench.status.phase).toBe('Running');
    return bench;
  }

  it.each([{}, { inconclusiveLimit: 1 }])(
    'the run ends Inconclusive and the Job goes, with %j',
    async (fields) => {
      const bench = await stuck(fields);
      await bench.at(20);
      expect(bench.status).toMatchObject({
        phase: 'Inconclusive',
        message: expect.stringContaining('cannot pull the image test:v1'),
      });
      expect(bench.jobs).toEqual([]);
    },
  );

  it('a pull that works on the next try is forgiven', async () => {
    const bench = await stuck();
    bench.podIs({ running: {} });
    await bench.at(20);
    bench.jobEnds('Complete');
    await bench.at(25);
    expect(bench.status.phase).toBe('Successful');
  });
});

it('stays paused when background analysis is Inconclusive as a timed pause ends', async () => {
  const app = await aJudgedUpdate(canary([weight(25), pause(60), weight(50)], { analysis: watch }));
  app.metrics.phases.v2 = 'Inconclusive';
  await wait(app, 3600);
  expect(app.status).toMatchObject({ phase: 'Paused', currentStepIndex: 1 });
  expect(app.sizes).toEqual({ v1: 3, v2: 1 });
});
