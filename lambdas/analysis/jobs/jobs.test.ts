import { jobMetric, RunBench, second, webMetric } from '../../../test/support/analysis.ts';

async function started(metric: object = jobMetric('smoke'), spec = {}) {
  const bench = new RunBench({ metrics: [metric], ...spec });
  await bench.at(0);
  return bench;
}
const lastOf = (bench) => bench.status.metricResults[0].measurements.at(-1);

describe('a Job metric', () => {
  it("makes one Job, under Argo's name, in the run's namespace", async () => {
    const bench = await started(jobMetric('smoke', {}, { ttlSecondsAfterFinished: 0 }));
    expect((await bench.at(3)).wakeAt).toEqual(second(10));
    const { uid } = bench.run.metadata;
    const metadata = { name: `${uid}.smoke.1`, namespace: 'shop', ownerReferences: [{ uid }] };
    expect(bench.jobs).toMatchObject([{ metadata, spec: { ttlSecondsAfterFinished: 60 } }]);
  });

  it('takes up a Job whose creation was never recorded', async () => {
    const bench = await started();
    delete bench.run.status.metricResults;
    bench.jobEnds('Complete');
    await bench.at(5);
    expect([bench.status.phase, bench.jobs.length]).toEqual(['Successful', 1]);
  });

  it('gives metrics with long or odd names a Job each', async () => {
    const names = [`${'long-'.repeat(9)}a`, `${'long-'.repeat(9)}b`, 'Smoke test', '…'];
    const bench = new RunBench({ metrics: names.map((name) => jobMetric(name)) });
    await bench.at(0);
    const jobs = new Set(bench.jobs.map(({ metadata }) => metadata.name));
    expect([...jobs]).toEqual(
      names.map(() => expect.stringMatching(/^(?=.{1,63}$)[\d-]+\.[a-z\d][a-z\d-]*\.1$/)),
    );
  });

  it.each([
    ['fails', (bench) => bench.jobEnds('Failed', 'BackoffLimitExceeded'), 'Failed'],
    ['completes with no pod', (bench) => bench.jobEnds('Complete', undefined, 0), 'Inconclusive'],
    ['passes its deadline unstarted', (bench) => bench.jobEnds('Failed', 'DeadlineExceeded'), 'Inconclusive'],
    ['never gets a pod', () => {}, 'Inconclusive'],
    ['is suspended', (bench) => (bench.jobs[0].spec.suspend = true), 'Running'],
    ['runs for long', (bench) => bench.podIs({ running: {} }), 'Running'],
    ['is deleted', (bench) => (bench.jobs = []), 'Error'],
    ["is somebody else's", (bench) => (bench.jobs[0].metadata.ownerReferences = []), 'Error'],
  ])('whose Job %s', async (_, arrange, phase) => {
    const bench = await started();
    arrange(bench);
    await bench.at(600);
    expect(lastOf(bench).phase).toBe(phase);
  });

  it('fails at its deadline if it had been seen running', async () => {
    const bench = await started();
    bench.podIs({ running: {} });
    await bench.at(1);
    bench.pods = [];
    bench.jobEnds('Failed', 'DeadlineExceeded');
    await bench.at(60);
    expect(bench.status.phase).toBe('Failed');
  });

  it('reports a refused Job, and tries again 10 s later', async () => {
    const bench = new RunBench({ metrics: [jobMetric('smoke')] });
    bench.refusal = 'exceeded quota';
    expect((await bench.at(0)).wakeAt).toEqual(second(10));
    expect(lastOf(bench)).toMatchObject({
      phase: 'Error',
      message: expect.stringContaining('exceeded quota'),
    });
    bench.refusal = undefined;
    await bench.at(10);
    expect(bench.jobs[0].metadata.name).toMatch(/\.smoke\.2$/);
  });

  it.each(['0s', '1m'])(
    'is Inconclusive when terminated, whatever its limit, with delay %s',
    async (initialDelay) => {
      const bench = await started({ ...jobMetric('smoke'), inconclusiveLimit: 1, initialDelay });
      bench.run.spec.terminate = true;
      await bench.at(1);
      expect([bench.status.phase, bench.jobs]).toEqual(['Inconclusive', []]);
    },
  );

  it('deletes Jobs with their measurements', async () => {
    const bench = await started(
      { ...jobMetric('smoke'), interval: '1s' },
      { measurementRetention: [{ metricName: 'smoke', limit: 2 }] },
    );
    for (const seconds of [1, 3, 5]) {
      bench.jobEnds('Complete');
      await bench.at(seconds);
      await bench.at(seconds + 1);
    }
    expect(bench.jobs.map(({ metadata }) => metadata.name.at(-1))).toEqual(['3', '4']);
  });

  it('leaves a secret for the kubelet to read', async () => {
    const secretKeyRef = { name: 'api', key: 'token' };
    const env = [{ name: 'AUTH', value: 'Bearer {{args.token}}' }];
    const bench = await started(jobMetric('smoke', { env }), {
      args: [{ name: 'token', valueFrom: { secretKeyRef } }],
    });
    expect(bench.jobs[0].spec.template.spec.containers[0].env).toEqual([
      { name: 'TOWPATH_ARG_0', valueFrom: { secretKeyRef } },
      { name: 'AUTH', value: 'Bearer $(TOWPATH_ARG_0)' },
    ]);
  });
});

describe('trouble with Jobs', () => {
  const mixed = () => new RunBench({ metrics: [jobMetric('smoke'), webMetric({ interval: '1m' })] });

  it.each([
    ['they cannot be listed', { unreadable: ['Job'] }],
    ['a webhook is down', { refusal: 'no answer from the webhook', refusalMayPass: true }],
  ])('is no verdict when %s, and holds up no other metric', async (_, trouble) => {
    const bench = Object.assign(mixed(), trouble);
    expect(await bench.at(0)).toMatchObject({ wakeAt: second(60), notices: [{ type: 'Warning' }] });
    expect(bench.status.metricResults).toMatchObject([{ name: 'rate', successful: 1 }]);
    await bench.at(60, 'Failed');
    expect(bench.status.phase).toBe('Failed');
  });

  it.each(['Job', 'Pod'])('does not stop a terminate when no %s can be listed', async (kind) => {
    const bench = await started();
    bench.unreadable = [kind];
    bench.run.spec.terminate = true;
    await bench.at(1);
    expect(bench.status.phase).toBe('Inconclusive');
    bench.unreadable = [];
    await bench.at(2);
    expect(bench.jobs).toEqual([]);
  });

  it('does not leave a Job running, or the run for ever, after an edit that cannot be read', async () => {
    const bench = await started(jobMetric('smoke'), { ttlStrategy: { secondsAfterCompletion: 5 } });
    bench.run.spec.metrics = [{ name: 'smoke', provider: { acme: {} } }];
    await bench.at(1);
    expect([bench.status.phase, bench.jobs]).toEqual(['Error', []]);
    await bench.at(6);
    expect(bench.run).toBeUndefined();
  });
});
