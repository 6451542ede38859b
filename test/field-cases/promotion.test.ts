import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { refTo } from '../../shared/kube/object.ts';
import { aJudgedApp, check, INTERVAL_SECONDS, watch } from '../simulation/analysis/scenario.ts';
import {
  blueGreen,
  canary,
  command,
  deploy,
  pause,
  via,
  wait,
  weight,
} from '../simulation/rollout/scenario.ts';

const inconclusive = { phase: 'Paused', message: 'InconclusiveAnalysisRun' };

/** Applies `image` once the metric of both templates has these fields. */
async function judged(strategy: object, metric: object, image = 'faulty') {
  const app = await aJudgedApp(strategy);
  for (const template of ['check', 'watch']) app.setMetric(template, metric);
  await deploy(app, image);
  await wait(app, 3 * INTERVAL_SECONDS);
  return app;
}

const stableImage = (app) => app.imageWith(app.status.stableRS);

describe('count 2, failureLimit 2, and both measurements fail', () => {
  it.each([
    ['a step', canary([weight(50), { analysis: check }]), 'promote'],
    ['the background', canary([weight(50), pause(50)], { analysis: check }), 'promote'],
    ['the preview', blueGreen({ prePromotionAnalysis: check }), 'promoteFull'],
    ['the switch', blueGreen({ postPromotionAnalysis: check }), 'promoteFull'],
  ])('in the analysis of %s pauses until a person promotes', async (_, strategy, word) => {
    const app = await judged(strategy, { failureLimit: 2 });
    expect([app.status, stableImage(app)]).toMatchObject([inconclusive, 'v1']);
    await command(app, word as 'promote');
    expect(stableImage(app)).toBe('faulty');
  });
});

describe.each([
  ['a step', canary([weight(50), { analysis: check }])],
  ['the background', canary([weight(50), pause(600)], { analysis: watch })],
])('the run of %s', (_, strategy) => {
  it('has only erred, and is terminated', async () => {
    const app = await aJudgedApp(strategy);
    app.metrics.downUntil = Infinity;
    await deploy(app, 'v2');
    app.world.store.merge(refTo(argoKinds.analysisRun, app.runs[0]), { spec: { terminate: true } });
    await wait(app, 3600);
    expect([app.status, stableImage(app)]).toMatchObject([inconclusive, 'v1']);
  });

  it('was stored as Successful by a controller that let failures pass', async () => {
    const app = await judged(strategy, { initialDelay: '1h' });
    const [{ name }] = app.runs[0].spec.metrics;
    const status = {
      phase: 'Successful',
      metricResults: [{ name, phase: 'Successful', count: 2, failed: 2 }],
    };
    app.world.store.merge(refTo(argoKinds.analysisRun, app.runs[0]), { status });
    await wait(app, 3600);
    expect([app.status, stableImage(app)]).toMatchObject([inconclusive, 'v1']);
  });
});

describe.each([
  ['steps', canary([weight(50), pause(10)], { analysis: watch }), { v1: 2, v2: 2 }],
  ['a router', canary([weight(50), pause(10)], { analysis: watch, ...via.alb }), { v1: 4, v2: 2 }],
  ['no steps', canary([], { analysis: watch }), { v2: 4 }],
])('an update with %s outruns its background analysis', (_, strategy, sizes) => {
  it('pauses where it is, and goes on by itself after a good measurement', async () => {
    const app = await judged(strategy, { initialDelay: '20m' }, 'v2');
    expect([app.status, app.sizes, stableImage(app)]).toMatchObject([inconclusive, sizes, 'v1']);
    await wait(app, 1200);
    expect([app.status.phase, stableImage(app), app.runs.length]).toEqual(['Healthy', 'v2', 1]);
  });

  it('is aborted by a failure during that pause', async () => {
    const app = await judged(strategy, { initialDelay: '20m' });
    await wait(app, 1200);
    expect([app.status.abort, app.sizes]).toEqual([true, { v1: 4 }]);
  });

  it.each([{ failureLimit: 1000 }, { failureLimit: -1, consecutiveSuccessLimit: 2 }])(
    'needs a promote when %j tolerates every failure',
    async (limits) => {
      const app = await judged(strategy, limits);
      expect([app.status, stableImage(app)]).toMatchObject([inconclusive, 'v1']);
      await command(app, 'promote');
      expect([app.status.phase, stableImage(app)]).toEqual(['Healthy', 'faulty']);
    },
  );
});

it('does not take the promote of a last pause for a word on the analysis', async () => {
  const app = await judged(canary([weight(50), pause()], { analysis: watch }), { failureLimit: 1000 });
  await command(app, 'promote');
  expect([app.status, app.sizes]).toMatchObject([inconclusive, { v1: 2, faulty: 2 }]);
});

it('releases with an analysis that names no template, as Argo does', async () => {
  const app = await aJudgedApp(canary([weight(50), { analysis: {} }], { analysis: { templates: [] } }));
  await deploy(app, 'v2');
  expect([stableImage(app), app.runs]).toEqual(['v2', []]);
});
