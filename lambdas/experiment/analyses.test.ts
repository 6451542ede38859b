import { at, ExperimentBench as Bench } from '../../test/support/experiments.ts';

const metric = { name: 'up', interval: '1m', provider: { web: { url: 'https://example.com' } } };
const check = { name: 'check', templateName: 'health' };
const required = { ...check, requiredForCompletion: true };

function analysed(analyses: object[], spec: object = {}, rest: object = {}) {
  const bench = new Bench({ analyses, ...spec }, rest);
  bench.add('AnalysisTemplate', 'health', { spec: { metrics: [metric], args: [{ name: 'x', value: '' }] } });
  return bench;
}

/** The run measures once, and is then in this phase. */
function measures(bench: Bench, time: string, phase: string, name = 'ab-check') {
  const finishedAt = at(time).toISOString();
  const metricResults = [
    { name: 'up', phase, count: 1, successful: 1, measurements: [{ phase: 'Successful', finishedAt }] },
  ];
  bench.change('AnalysisRun', name, {
    status: { phase, message: 'why', startedAt: finishedAt, metricResults },
  });
  return bench.run(time);
}

const runs = (bench: Bench) =>
  bench.all('AnalysisRun').map(({ metadata, spec }) => [metadata.name, !!spec.terminate]);

describe('starting an analysis', () => {
  it('waits for the pods, then fills in the placeholders and the metadata', async () => {
    const value =
      '{{templates.a.podTemplateHash}} {{ templates.a.replicaset.name }} {{experiment.availableAt}} {{experiment.finishedAt}}';
    const labels = { 'argo-rollouts.argoproj.io/controller-instance-id': 'ours' };
    const bench = analysed(
      [{ ...check, args: [{ name: 'x', value }] }],
      { duration: '1h', dryRun: [{ metricName: 'up' }], analysisRunMetadata: { labels: { team: 'web' } } },
      { metadata: { labels } },
    );
    bench.settings.scope.instanceId = 'ours';
    bench.change('AnalysisTemplate', 'health', { metadata: { labels } });
    await bench.run('11:59:00');
    expect(runs(bench)).toEqual([]);

    await bench.podsSettle('12:00:00');
    const hash = bench.get('ReplicaSet', 'ab-a').metadata.labels['rollouts-pod-template-hash'];
    expect(bench.get('AnalysisRun', 'ab-check')).toMatchObject({
      metadata: { labels: { ...labels, team: 'web' }, ownerReferences: [{ name: 'ab' }] },
      spec: {
        args: [{ name: 'x', value: `${hash} ab-a 2030-01-01T12:00:00Z 2030-01-01T13:00:00Z` }],
        dryRun: [{ metricName: 'up' }],
      },
    });
  });

  it.each([
    [{ templateName: 'absent' }, "AnalysisTemplate 'absent' not found"],
    [
      { args: [{ name: 'x', value: '{{templates.z.podTemplateHash}}' }] },
      'uses {{templates.z.podTemplateHash}}',
    ],
    [{ args: [{ name: 'x', value: '{{experiment.finishedAt}}' }] }, 'uses {{experiment.finishedAt}}'],
  ])('reports %j before any pod is made', async (mistake, message) => {
    const bench = analysed([{ ...check, ...mistake }]);
    await bench.run('12:00:00');
    expect(bench.status).toMatchObject({ phase: 'Error', message: expect.stringContaining(message) });
    expect(bench.all('ReplicaSet')).toEqual([]);
  });

  it('waits for a template that cannot be read', async () => {
    const bench = analysed([check]);
    bench.unreadable = ['AnalysisTemplate'];
    await bench.started();
    expect([bench.status.phase, runs(bench)]).toEqual(['Running', []]);
    bench.unreadable = [];
    await bench.run('12:00:05');
    expect(runs(bench)).toEqual([['ab-check', false]]);
  });

  it('leaves the default in place of a fieldRef, and says so', async () => {
    const args = [{ name: 'x', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }];
    const bench = await analysed([{ ...check, args }]).started();
    expect(bench.get('AnalysisRun', 'ab-check').spec.args).toEqual([{ name: 'x', value: '' }]);
    expect(bench.events).toContain('ab FieldIgnored');
  });

  it("steps around somebody else's run", async () => {
    const bench = analysed([check]);
    bench.add('AnalysisRun', 'ab-check', { spec: {} });
    await bench.started();
    expect(runs(bench)).toEqual([
      ['ab-check', false],
      ['ab-check.1', false],
    ]);
  });

  it.each([1, 2, 3, 4])('makes one run, and hears its verdict, if we die after write %i', async (writes) => {
    const bench = analysed([check]);
    await bench.run('11:59:00');
    bench.change('ReplicaSet', 'ab-a', { status: { observedGeneration: 1, availableReplicas: 1 } });
    await bench.run('12:00:00', { writes });
    if (runs(bench).length === 0) await bench.run('12:01:00');
    await measures(bench, '12:05:00', 'Failed');
    expect([bench.status.phase, runs(bench).length]).toEqual(['Failed', 1]);
  });
});

describe('the verdict', () => {
  it.each(['Failed', 'Error', 'Inconclusive'])(
    'is %s as soon as any run is, and the rest stop',
    async (phase) => {
      const bench = await analysed([check, { ...required, name: 'other' }]).started();
      await measures(bench, '12:01:00', phase);
      expect(bench.status).toMatchObject({ phase, message: 'why' });
      expect(runs(bench)).toEqual([
        ['ab-check', false],
        ['ab-other', true],
      ]);
    },
  );

  it('comes early when every required run succeeds', async () => {
    const bench = await analysed([required], { duration: '1h' }).started();
    await measures(bench, '12:01:00', 'Successful');
    expect(bench.status.phase).toBe('Successful');
  });

  it('does not come early for a run that is not required', async () => {
    const bench = await analysed([check], { duration: '1h' }).started();
    await measures(bench, '12:01:00', 'Successful');
    expect(bench.status.phase).toBe('Running');
  });

  it('waits past the duration for a required run, with the pods still up', async () => {
    const bench = await analysed([required], { duration: '1m', scaleDownDelaySeconds: 0 }).started();
    await measures(bench, '12:30:00', 'Running');
    expect([bench.status.phase, bench.get('ReplicaSet', 'ab-a').spec.replicas]).toEqual(['Running', 1]);
  });

  it('waits for a new measurement when the duration passed during an outage', async () => {
    const bench = await analysed([check], { duration: '10m' }).started();
    await measures(bench, '12:00:01', 'Running');
    expect(await bench.run('13:00:00')).toMatchObject({
      waitingFor: 'analysis check to measure',
      wakeAt: at('13:00:05'),
    });
    await measures(bench, '13:00:02', 'Running');
    expect([bench.status.phase, runs(bench)]).toEqual(['Successful', [['ab-check', true]]]);
  });

  it.each([
    ['was terminated', { spec: { terminate: true }, status: { metricResults: [{ count: 1 }] } }],
    ['has had no successful measurement', { status: { metricResults: [{ error: 2 }] } }],
  ])('is Inconclusive if a required run %s', async (why, changes) => {
    const bench = await analysed([required]).started();
    bench.change('AnalysisRun', 'ab-check', {
      ...changes,
      status: { ...changes.status, phase: 'Successful' },
    });
    await bench.run('12:01:00');
    expect(bench.status).toMatchObject({ phase: 'Inconclusive', message: expect.stringContaining(why) });
  });

  it.each([
    [check, 'Successful'],
    [required, 'Inconclusive'],
  ])('on terminate with %j is %s, and stays so', async (analysis, phase) => {
    const bench = await analysed([analysis]).started();
    await measures(bench, '12:00:30', 'Running');
    bench.change('Experiment', 'ab', { spec: { terminate: true } });
    await bench.run('12:01:00');
    await measures(bench, '12:01:01', 'Successful');
    expect([bench.status.phase, runs(bench)]).toEqual([phase, [['ab-check', true]]]);
  });

  describe('of a run that is not required, and has had no success', () => {
    async function unproven(analyses: object[], spec = {}) {
      const bench = await analysed(analyses, spec).started();
      const finishedAt = at('12:00:30').toISOString();
      const measurements = [{ phase: 'Failed', finishedAt }];
      const metricResults = [{ name: 'up', phase: 'Running', count: 1, failed: 1, measurements }];
      const status = { phase: 'Running', startedAt: finishedAt, metricResults };
      bench.change('AnalysisRun', 'ab-check', { status });
      return bench;
    }
    const doubted = { phase: 'Inconclusive', message: expect.stringContaining('no successful measurement') };

    it.each([{ duration: '1m' }, { terminate: true }])('is Inconclusive at %j', async (spec) => {
      const bench = await unproven([check]);
      bench.change('Experiment', 'ab', { spec });
      await bench.run('12:01:00');
      expect(bench.status).toMatchObject(doubted);
    });

    it('is waited for, when the required runs end early', async () => {
      const bench = await unproven([check, { ...required, name: 'other' }], { duration: '1h' });
      expect((await measures(bench, '12:01:00', 'Successful', 'ab-other')).wakeAt).toEqual(at('13:00:00'));
      await measures(bench, '12:01:30', 'Running');
      expect(bench.status.phase).toBe('Successful');
    });
  });

  it('is Failed when a run fails after an edit that cannot be read', async () => {
    const bench = await analysed([check], { scaleDownDelaySeconds: 0 }).started();
    bench.change('Experiment', 'ab', { spec: { duration: 1 } });
    bench.remove('AnalysisTemplate', 'health');
    await measures(bench, '12:01:00', 'Failed');
    await bench.run('12:02:00');
    expect([bench.status.phase, bench.get('ReplicaSet', 'ab-a').spec.replicas]).toEqual(['Failed', 0]);
  });

  it('is Error if a run is deleted', async () => {
    const bench = await analysed([check]).started();
    bench.remove('AnalysisRun', 'ab-check');
    await bench.run('12:01:00');
    expect(bench.status).toMatchObject({ phase: 'Error', message: expect.stringContaining('was deleted') });
  });

  it('is told to the owning Rollout as an Event', async () => {
    const owner = {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'Rollout',
      name: 'shop',
      uid: 'uid-shop',
      controller: true,
    };
    const bench = analysed([check], {}, { metadata: { ownerReferences: [owner] } });
    bench.add('Rollout', 'shop');
    await measures(await bench.started(), '12:01:00', 'Failed');
    expect(bench.events).toContain('shop AnalysisRunFailed');
  });
});

describe('terminate', () => {
  const denied = { status: 403, message: 'denied' };
  const owner = {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Rollout',
    name: 'shop',
    uid: 'uid-shop',
    controller: true,
  };

  it.each([
    ['Services cannot be listed', (bench) => (bench.unreadable = ['Service']), 0, true],
    ['runs cannot be listed', (bench) => (bench.unreadable = ['AnalysisRun']), 0, false],
    [
      'the Rollout, which may send traffic, cannot be read',
      (bench) => (bench.unreadable = ['Rollout']),
      1,
      true,
    ],
    ['its status is refused', (bench) => bench.refusing.set('patch Experiment/shop/ab', denied), 0, true],
    [
      'the run cannot be changed',
      (bench) => bench.refusing.set('edit AnalysisRun/shop/ab-check', denied),
      0,
      false,
    ],
    [
      'the pods cannot be changed',
      (bench) => bench.refusing.set('edit ReplicaSet/shop/ab-a', denied),
      1,
      true,
    ],
  ])('stops what it can when %s', async (_, spoil, pods, isRunEnded) => {
    const bench = analysed([check], { scaleDownDelaySeconds: 0 }, { metadata: { ownerReferences: [owner] } });
    bench.add('Rollout', 'shop');
    spoil(await bench.started());
    bench.change('Experiment', 'ab', { spec: { terminate: true } });
    await bench.run('12:01:00');
    expect([bench.get('ReplicaSet', 'ab-a').spec.replicas, runs(bench)]).toEqual([
      pods,
      [['ab-check', isRunEnded]],
    ]);
  });
});

describe('retry', () => {
  it.each([
    ['Failed', false],
    ['Running', true],
  ])('replaces a %s run, and keeps the pods', async (phase, isTerminated) => {
    const bench = await analysed([required]).started();
    await measures(bench, '12:01:00', phase);
    bench.change('Experiment', 'ab', { status: null });
    await bench.run('12:01:10');
    await bench.run('12:05:00');
    expect(bench.status).toMatchObject({ phase: 'Running', availableAt: '2030-01-01T12:01:10Z' });
    expect(runs(bench)).toEqual([
      ['ab-check', isTerminated],
      ['ab-check.1', false],
    ]);
    const { metadata } = bench.get('ReplicaSet', 'ab-a');
    expect([metadata.generation, metadata.annotations['scale-down-deadline']]).toEqual([1, undefined]);
  });
});
