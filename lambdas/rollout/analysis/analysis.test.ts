import {
  aJudgedUpdate,
  check,
  INTERVAL_SECONDS,
  trial,
  watch,
} from '../../../test/simulation/analysis/scenario.ts';
import {
  blueGreen,
  canary,
  command,
  deploy,
  follow,
  pause,
  via,
  wait,
  weight,
} from '../../../test/simulation/rollout/scenario.ts';

const A_CHECK = INTERVAL_SECONDS + 10;
const phasesOf = (objects) => objects.map(({ status }) => status.phase);

it('creates a background run before it reports the pause at which that starts', async () => {
  const app = await aJudgedUpdate(canary([weight(50), pause()], { analysis: { ...watch, startingStep: 1 } }));
  const seen = follow(app, () => `${app.status.phase} ${app.runs.length}`);
  await deploy(app, 'v3');
  expect(seen.slice(-2)).toEqual(['Progressing 2', 'Paused 2']);
});

it('names an inconclusive background run as the reason that a pause goes on', async () => {
  const app = await aJudgedUpdate(canary([weight(50), pause()], { analysis: { ...watch, startingStep: 1 } }));
  app.metrics.phases.v2 = 'Inconclusive';
  await wait(app, 3600);
  expect(app.status.pauseConditions).toHaveLength(2);
  expect(app.status.message).toBe('InconclusiveAnalysisRun');
});

describe('an analysis step', () => {
  const strategy = canary([weight(50), { analysis: check }, pause()]);

  it('holds the update until its run succeeds', async () => {
    const app = await aJudgedUpdate(strategy);
    expect(app.status).toMatchObject({ currentStepIndex: 1, phase: 'Progressing' });
    await wait(app, A_CHECK);
    expect(app.status).toMatchObject({ currentStepIndex: 2, phase: 'Paused' });
    expect(phasesOf(app.runs)).toEqual(['Successful']);
  });

  it('aborts on a failure, and measures anew on a retry', async () => {
    const app = await aJudgedUpdate(strategy, 'faulty');
    expect(app.status).toMatchObject({ abort: true, phase: 'Degraded' });
    expect(app.sizes).toEqual({ v1: 4 });

    app.metrics.phases.faulty = 'Successful';
    await command(app, 'retry');
    await wait(app, A_CHECK);
    expect(phasesOf(app.runs)).toEqual(['Failed', 'Successful']);
    expect(app.status.currentStepIndex).toBe(2);
  });

  it('pauses on no data, until someone decides', async () => {
    const app = await aJudgedUpdate(strategy, 'silent');
    await wait(app, 3600);
    expect(app.status).toMatchObject({
      currentStepIndex: 1,
      pauseConditions: [{ reason: 'InconclusiveAnalysisRun' }],
    });
    await command(app, 'promote');
    expect(app.status.currentStepIndex).toBe(2);
  });

  it('ends the run of a version that is superseded', async () => {
    const app = await aJudgedUpdate(strategy);
    await deploy(app, 'v3');
    expect(app.runs.map(({ spec }) => spec.terminate ?? false)).toEqual([true, false]);
  });
});

describe('background analysis', () => {
  const strategy = canary([weight(50), pause(60)], { analysis: watch });

  it('aborts in the middle of a pause', async () => {
    const app = await aJudgedUpdate(strategy);
    app.metrics.phases.v2 = 'Failed';
    await wait(app, A_CHECK);
    expect(app.status.abort).toBe(true);
    expect(app.sizes).toEqual({ v1: 4 });
  });

  it('holds the end of a pause while measurements err, and ends with the update', async () => {
    const app = await aJudgedUpdate(strategy);
    await wait(app, 30);
    app.metrics.downUntil = app.world.clock.now + 35_000;
    await wait(app, 34);
    expect(app.status.currentStepIndex).toBe(1);
    await wait(app, A_CHECK);
    expect(app.status.phase).toBe('Healthy');
    expect(phasesOf(app.runs)).toEqual(['Successful']);
  });
});

describe('blue-green', () => {
  it('switches nothing when the analysis before promotion fails', async () => {
    const app = await aJudgedUpdate(blueGreen({ prePromotionAnalysis: check }), 'faulty');
    expect(app.status.abort).toBe(true);
    expect(app.imageWith(app.status.blueGreen.activeSelector)).toBe('v1');
  });

  it('switches back when the analysis after promotion fails', async () => {
    const app = await aJudgedUpdate(blueGreen({ postPromotionAnalysis: check }));
    expect(app.imageWith(app.status.blueGreen.activeSelector)).toBe('v2');
    app.metrics.phases.v2 = 'Failed';
    await wait(app, A_CHECK);
    expect(app.status.abort).toBe(true);
    expect(app.imageWith(app.status.blueGreen.activeSelector)).toBe('v1');
  });
});

describe('an experiment step', () => {
  const strategy = canary([trial(10), pause()], via.alb);
  const trialWeights = (app) => app.status.canary.weights.additional?.map((each) => each.weight) ?? [];

  it('has traffic and pods only while it runs', async () => {
    const app = await aJudgedUpdate(strategy);
    expect(trialWeights(app)).toEqual([10]);
    expect(app.experimentPods).toHaveLength(1);
    await wait(app, A_CHECK + 10);
    expect(app.status.currentStepIndex).toBe(1);
    expect(trialWeights(app)).toEqual([]);
    expect(app.experimentPods).toEqual([]);
  });

  it('aborts the update when it fails', async () => {
    const app = await aJudgedUpdate(strategy, 'faulty');
    await wait(app);
    expect(phasesOf(app.experiments)).toEqual(['Failed']);
    expect(app.status.abort).toBe(true);
  });
});
