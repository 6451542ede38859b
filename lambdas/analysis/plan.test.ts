import { isUpToDate } from '../../shared/delivery/analysis-gate.ts';
import { RunBench, second, webMetric } from '../../test/support/analysis.ts';

const runOf = (metric = {}, spec = {}) => new RunBench({ metrics: [webMetric(metric)], ...spec });
const [S, F, I, E] = ['Successful', 'Failed', 'Inconclusive', 'Error'];

describe('the schedule', () => {
  it('measures once with neither count nor interval, and then rests', async () => {
    const bench = runOf();
    expect(await bench.at(0)).toEqual({ writes: [] });
    expect(bench.status).toMatchObject({
      phase: S,
      completedAt: '2030-01-01T12:00:00Z',
      runSummary: { count: 1, successful: 1 },
    });
    expect(bench.events.map(({ reason }) => reason)).toEqual(['MetricSuccessful', 'AnalysisRunSuccessful']);
  });

  it('waits out the initial delay, then each interval, and 10 s after an error', async () => {
    const bench = runOf({ initialDelay: '30s', interval: '1m' });
    expect((await bench.at(0)).wakeAt).toEqual(second(30));
    expect((await bench.at(29)).wakeAt).toEqual(second(30));
    expect(bench.calls).toEqual([]);
    expect((await bench.at(32)).wakeAt).toEqual(second(92));
    expect((await bench.at(92, E)).wakeAt).toEqual(second(102));
    expect(bench.status.metricResults).toMatchObject([{ phase: 'Running', count: 1, error: 1 }]);
  });

  it('raises an interval below a second', async () => {
    expect((await runOf({ interval: '0s' }).at(0)).wakeAt).toEqual(second(1));
  });

  it('records a measurement once, however often the write conflicts', async () => {
    const bench = runOf({ interval: '1m' });
    bench.conflicts = 3;
    await bench.at(0);
    expect(bench.calls).toEqual(['rate']);
    expect(bench.status.metricResults).toMatchObject([{ count: 1, measurements: [{ phase: S }] }]);
  });

  it('resumes a measurement in progress, in its place', async () => {
    const bench = runOf();
    expect((await bench.at(0, { phase: 'Running', resumeAt: second(15).toISOString() })).wakeAt).toEqual(
      second(15),
    );
    await bench.at(14);
    await bench.at(15, F);
    expect(bench.calls).toHaveLength(2);
    expect(bench.status.metricResults).toMatchObject([{ count: 1, measurements: [{ phase: F }] }]);
  });

  it('carries on a run that Argo began', async () => {
    const last = { phase: F, startedAt: '2030-01-01T11:59:30Z', finishedAt: '2030-01-01T11:59:31Z' };
    const result = {
      name: 'rate',
      phase: 'Running',
      count: 12,
      successful: 11,
      failed: 1,
      measurements: [last],
    };
    const status = {
      phase: 'Running',
      startedAt: '2030-01-01T11:00:00Z',
      metricResults: [result],
      runSummary: {},
    };
    const bench = new RunBench({ metrics: [webMetric({ interval: '1m', failureLimit: 1 })] }, status);
    expect((await bench.at(0)).wakeAt).toEqual(second(31));
    await bench.at(31, F);
    expect(bench.status).toMatchObject({
      phase: F,
      startedAt: status.startedAt,
      metricResults: [{ count: 13, failed: 2 }],
    });
  });

  it.each([
    [{ next: 1 }, 'metrics[0].next'],
    [{ count: 'many' }, 'count: "many" is not a whole number'],
    [{ provider: { web: { url: 'http://127.0.0.1', jsonPath: '{$.a}{$.b}' } } }, '{$.b} has no effect'],
  ])('goes on past %j, and says once that it has no effect', async (oddity, words) => {
    const bench = runOf({ interval: '1m', ...oddity });
    await bench.measure(S, S);
    expect(bench.events).toMatchObject([{ type: 'Warning', message: expect.stringContaining(words) }]);
  });

  it("starts a run with the empty status that Argo's clients write", async () => {
    const bench = new RunBench({ metrics: [webMetric()] }, { phase: '', runSummary: {} });
    await bench.at(0);
    expect(bench.status.phase).toBe(S);
  });
});

describe('limits', () => {
  it.each(
    [
      [{}, [S, F], F, 'failed (1) > failureLimit (0)'],
      [{ failureLimit: '2' }, [F, S, F, F], F, 'failed (3) > failureLimit (2)'],
      [{ count: 3, failureLimit: 1 }, [F, E, S, S], S],
      [{ inconclusiveLimit: 1 }, [I, S, I], I, 'inconclusive (2) > inconclusiveLimit (1)'],
      [{ count: 2, inconclusiveLimit: 2 }, [I, I], I, 'every measurement being inconclusive'],
      [{ count: 2, failureLimit: 2 }, [F, F], I, 'no measurement being successful'],
      [{ count: 2, failureLimit: 1, inconclusiveLimit: 1 }, [F, I], I, 'no measurement being successful'],
      [{}, [E, E, E, E, S, E, E, E, E, E], E, 'consecutiveErrors (5) > consecutiveErrorLimit (4)'],
      [{ consecutiveErrorLimit: 0 }, [S, E], E, 'consecutiveErrors (1) > consecutiveErrorLimit (0)'],
      [{ consecutiveSuccessLimit: 2, failureLimit: -1 }, [S, F, S, E, S, S], S],
      [
        { count: 3, consecutiveSuccessLimit: 2, failureLimit: 1 },
        [S, F, S],
        I,
        'consecutiveSuccess (1) < consecutiveSuccessLimit (2)',
      ],
      [
        { count: 2, consecutiveSuccessLimit: 2, failureLimit: -1 },
        [F, S],
        F,
        'consecutiveSuccess (1) < consecutiveSuccessLimit (2)',
      ],
    ].map(([limits, phases, phase, cause]) => ({ limits, phases, phase, cause })),
  )('with $limits, $phases ends $phase', async ({ limits, phases, phase, cause }) => {
    const metric = { interval: '1m', ...limits };
    expect((await runOf(metric).measure(...phases.slice(0, -1))).phase).toBe('Running');
    const status = await runOf(metric).measure(...phases);
    expect([status.phase, status.message]).toEqual([
      phase,
      cause && `Metric "rate" assessed ${phase} due to ${cause}`,
    ]);
  });

  it('ends the run at the first bad metric, with the worst verdict', async () => {
    const bench = new RunBench({
      metrics: ['a', 'b', 'c'].map((name) => webMetric({ name, interval: '1m' })),
    });
    await bench.at(0, { a: S, b: I, c: { phase: F, message: 'too slow' } });
    expect(bench.status).toMatchObject({
      phase: F,
      message: 'Metric "c" assessed Failed due to failed (1) > failureLimit (0): "Error Message: too slow"',
      runSummary: { count: 3, successful: 1, inconclusive: 1, failed: 1 },
    });
    expect(bench.events.at(-1)).toMatchObject({ type: 'Warning', reason: 'AnalysisRunFailed' });
  });

  it('lets a dry-run metric have a provider that cannot work', async () => {
    const metrics = [
      webMetric(),
      { name: 'new', consecutiveErrorLimit: 0, provider: { plugin: { 'acme/x': {} } } },
    ];
    const bench = new RunBench({ metrics, dryRun: [{ metricName: 'new' }] });
    await bench.at(0, { rate: S, new: E });
    expect(bench.status).toMatchObject({ phase: S, dryRunSummary: { error: 1 } });
  });

  it('lets a dry-run metric fail without ending or failing the run', async () => {
    const metrics = [webMetric({ name: 'new-latency' }), webMetric({ count: 2, interval: '1m' })];
    const bench = new RunBench({ metrics, dryRun: [{ metricName: 'lat' }] });
    await bench.at(0, { 'new-latency': F, rate: S });
    expect(bench.status.phase).toBe('Running');
    await bench.at(60);
    expect(bench.status).toMatchObject({
      phase: S,
      dryRunSummary: { count: 1, failed: 1 },
      runSummary: { count: 1 },
    });
    expect(bench.status.metricResults[0]).toMatchObject({
      dryRun: true,
      message: 'Metric assessed Failed due to failed (1) > failureLimit (0)',
    });
  });
});

describe('what is kept', () => {
  it.each([
    [undefined, 10],
    [[{ metricName: '.*', limit: 3 }], 3],
  ])('with retention %j is the last %i measurements, and every count', async (measurementRetention, kept) => {
    const status = await runOf({ interval: '1m' }, { measurementRetention }).measure(...Array(12).fill(S));
    expect(status.metricResults[0].count).toBe(12);
    expect(status.metricResults[0].measurements).toHaveLength(kept);
    expect(status.metricResults[0].measurements.at(-1).finishedAt).toBe(second(660).toISOString());
  });

  it('stays within what the API server stores', async () => {
    const metrics = Array.from({ length: 50 }, (_, n) => webMetric({ name: `m${n}`, interval: '1s' }));
    const bench = new RunBench({ metrics, measurementRetention: [{ metricName: '', limit: 500 }] });
    for (let n = 0; n < 6; n++)
      await bench.at(n, { phase: S, value: 'v'.repeat(9000), message: 'm'.repeat(9000) });
    expect(bench.status.metricResults[0].measurements[0].value).toHaveLength(1024);
    expect(Buffer.byteLength(JSON.stringify(bench.status))).toBeLessThan(420 * 1024);
  });
});

describe('endings', () => {
  it.each([
    ['between measurements', S, S],
    ['after only an error', E, I],
    ['during a measurement', { phase: 'Running', resumeAt: second(99).toISOString() }, I],
  ])('terminate %s', async (_, answer, phase) => {
    const bench = runOf({ interval: '1m' });
    await bench.at(0, answer);
    bench.run.spec.terminate = true;
    await bench.at(100);
    expect(bench.status).toMatchObject({ phase, message: 'Run Terminated' });
    expect(bench.calls).toHaveLength(1);
  });

  it.each([
    [S, 10],
    [F, 20],
    [I, 30],
  ])('a %s run is deleted after %i s, by a timer', async (phase, seconds) => {
    const bench = runOf(
      {},
      { ttlStrategy: { secondsAfterSuccess: 10, secondsAfterFailure: 20, secondsAfterCompletion: 30 } },
    );
    expect((await bench.at(0, phase)).wakeAt).toEqual(second(seconds));
    await bench.at(seconds);
    expect(bench.run).toBeUndefined();
  });

  it.each([
    [{ interval: '5' }, 'interval: "5" is not a duration'],
    [{ provider: { plugin: { 'acme/metric': {} } } }, '"acme/metric" is not available'],
    [{ provider: { acme: {} } }, 'spec.metrics[0].provider.acme: unknown field'],
  ])('an invalid run ends as an Error, once: %j', async (metric, problem) => {
    const bench = runOf(metric);
    await bench.at(0);
    await bench.at(1);
    expect(bench.status).toMatchObject({ phase: E, message: expect.stringContaining(problem) });
    expect(bench.events).toMatchObject([{ type: 'Warning', reason: 'AnalysisRunError' }]);
  });

  it.each([
    ["another instance's", (bench) => (bench.settings.scope.instanceId = 'blue')],
    ['out of scope', (bench) => (bench.settings.scope.namespaces = ['other'])],
    ['being deleted', (bench) => (bench.run.metadata.deletionTimestamp = '2030-01-01T12:00:00Z')],
    [
      "still Argo's",
      (bench) =>
        bench.leases.push({
          metadata: {},
          spec: { holderIdentity: 'argo', renewTime: new Date().toISOString(), leaseDurationSeconds: 3600 },
        }),
    ],
  ])('leaves alone a run that is %s', async (_, arrange) => {
    const bench = runOf();
    arrange(bench);
    await bench.at(0);
    expect([bench.status, bench.calls]).toEqual([undefined, []]);
  });
});

describe('isUpToDate', () => {
  it('is false before the start, and from an overdue measurement until the next', async () => {
    const bench = runOf({ interval: '1m' });
    expect(isUpToDate(bench.run, second(0))).toBe(false);
    await bench.at(0);
    expect([63, 70].map((seconds) => isUpToDate(bench.run, second(seconds)))).toEqual([true, false]);
    await bench.at(3600);
    expect(isUpToDate(bench.run, second(3600))).toBe(true);
  });

  it('waits for a first measurement, except within its initial delay', () => {
    const started = (metric) => ({
      ...runOf(metric).run,
      status: { phase: 'Running', startedAt: second(0).toISOString() },
    });
    expect(isUpToDate(started({}), second(0))).toBe(false);
    expect([59, 70].map((seconds) => isUpToDate(started({ initialDelay: '1m' }), second(seconds)))).toEqual([
      true,
      false,
    ]);
  });

  it('does not wait for a metric that has ended', async () => {
    const bench = new RunBench({ metrics: [webMetric({ name: 'once' }), webMetric({ interval: '1h' })] });
    await bench.at(0);
    expect(isUpToDate(bench.run, second(1800))).toBe(true);
  });
});
