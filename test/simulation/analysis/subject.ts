import fc from 'fast-check';
import { sometimes, type Subject } from '../explore.ts';
import { demand } from '../model/world.ts';
import type { AppSpec } from '../rollout/app.ts';
import { pause, via, weight } from '../rollout/manifests.ts';
import { checkFinished } from '../rollout/rest.ts';
import { type Trouble, Troubles } from '../rollout/troubles.ts';
import { check, installJudges, JudgedApp, trial, watch } from './judged-app.ts';
import { VerdictMonitor } from './verdicts.ts';

type Action =
  | 'promote'
  | 'promoteFull'
  | 'abort'
  | 'retry'
  | 'terminateRuns'
  | { trouble: Trouble }
  | { image: string }
  | { metricsDownFor: number }
  | { paused: boolean }
  | { replicas: number };

const { constant, constantFrom, oneof, record } = fc;
const images = constantFrom('v2', 'v2', 'v3', 'v1', 'faulty', 'silent');

const canary = (routing: object, experiment: object) =>
  record({
    steps: fc.array(
      constantFrom<object>(weight(20), weight(50), pause(30), { analysis: check }, experiment),
      {
        maxLength: 4,
        size: 'max',
      },
    ),
    analysis: sometimes(constant(watch), 2),
  }).map((fields) => ({ canary: { ...fields, ...routing } }));

const blueGreen = record({
  activeService: constant('active'),
  autoPromotionSeconds: sometimes(constant(15)),
  prePromotionAnalysis: sometimes(constant(check), 2),
  postPromotionAnalysis: sometimes(constant(check), 2),
});

/** A Rollout with the analysis and experiment controllers beside it. */
export const analysisSubject: Subject<{ spec: AppSpec; updateTo: string }, Action> = {
  name: 'analysis',
  install: installJudges,
  setups: record({
    spec: record({
      replicas: constantFrom(2, 4),
      strategy: oneof(
        canary({}, trial()),
        canary(via.alb, trial(10)),
        canary(via.istioSubsets, trial(10)),
        record({ blueGreen }),
      ),
    }),
    updateTo: images,
  }),
  actions: oneof(
    record({ image: images }),
    constantFrom<Action>('promote', 'promote', 'promoteFull', 'abort', 'retry', 'retry'),
    constantFrom<Action>('promote', { metricsDownFor: 15 }, { metricsDownFor: 90 }),
    constantFrom<Action>({ paused: true }, { paused: false }, { replicas: 1 }, { replicas: 5 }),
    constantFrom<Action>(
      'terminateRuns',
      'terminateRuns',
      { trouble: { refuseReplicaSets: 503, andDryRuns: true } },
      { trouble: { flaw: 'a missing template' } },
      { trouble: 'mend' },
    ),
  ),
  async begin(world, { spec, updateTo }) {
    const app = new JudgedApp(world, spec);
    world.monitors.push(new VerdictMonitor(app));
    await world.run(60);
    app.setImage(updateTo);
    const troubles = new Troubles(app);
    return { act: (action) => act(app, troubles, action), finish: () => finish(app, troubles) };
  },
};

function act(app: JudgedApp, troubles: Troubles, action: Action): void {
  if (typeof action === 'string') app[action]();
  else if ('trouble' in action) troubles.cause(action.trouble);
  else if ('image' in action) app.setImage(action.image);
  else if ('metricsDownFor' in action)
    app.metrics.downUntil = app.world.clock.now + action.metricsDownFor * 1000;
  else app.edit(action);
}

/** A failed analysis has had its effect, whatever the trouble. A good version then goes through unaided, and leaves nothing running. */
async function finish(app: JudgedApp, troubles: Troubles): Promise<void> {
  await app.world.run(100);
  const failed = app.runs.find(
    ({ metadata, status }) =>
      status?.phase === 'Failed' &&
      metadata.name === app.status.canary?.currentBackgroundAnalysisRunStatus?.name,
  );
  demand(!failed || app.status.abort, 'No command is lost', () => `${failed.metadata.name} failed in vain`);
  troubles.mend();
  app.world.note('apply a good image');
  app.edit({ paused: false });
  app.setImage('v4');
  // A refused create is tried again within the longest backoff.
  await app.world.run(130);
  if (app.status.abort) app.retry();
  await app.world.comeToRest();
  checkFinished(app);

  const unfinished = [...app.runs, ...app.experiments].filter(({ status }) =>
    /Pending|Running/.test(status?.phase ?? 'Pending'),
  );
  const left = [...unfinished, ...app.experimentPods].map(({ metadata }) => metadata.name);
  demand(left.length === 0, 'At rest, nothing is left running', () => left.join(', '));
}
