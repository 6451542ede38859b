import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { serve } from '../../support/http-server.ts';
import { selectedBy, untilEvent, untilPods } from '../../support/versions.ts';
import { quickExample } from '../routers/scenario.ts';
import { cluster } from './sandbox.ts';

/** What the metric server says of each version's hash. One that it does not know is healthy. */
let errorRates: Record<string, number>;
let server: Awaited<ReturnType<typeof serve>>;

describe('a Rollout with analysis', () => {
  beforeEach(async () => {
    errorRates = {};
    server = await serve(({ url }) => ({ errors: errorRates[url!.slice(1)] ?? 0 }));
    const template = (name: string, schedule: object) => ({
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'AnalysisTemplate',
      metadata: { name },
      spec: {
        args: [{ name: 'hash' }],
        metrics: [
          {
            name: 'errors',
            ...schedule,
            successCondition: 'result.errors < 0.01',
            provider: { web: { url: `${server.url}/{{args.hash}}` } },
          },
        ],
      },
    });
    await cluster.apply(template('once', {}), template('always', { interval: '1s' }));
  });
  afterEach(() => server.stop());

  const args = [{ name: 'hash', valueFrom: { podTemplateHashValue: 'Latest' } }];
  const analysis = (templateName: string) => ({ templates: [{ templateName }], args });

  async function deploy(example: string, strategy: object) {
    await cluster.apply(...quickExample(example));
    await cluster.patch(argoKinds.rollout, 'shop', { spec: { strategy } });
    await cluster.untilRollout('shop', { phase: 'Healthy' });
    await cluster.argo.setImage('shop', 'shop:v2');
  }

  const runPhases = async () =>
    Object.fromEntries(
      (await cluster.list(argoKinds.analysisRun)).map(({ metadata, status }) => [
        metadata.labels['rollout-type'],
        status?.phase,
      ]),
    );

  const albWeights = async () => {
    const { annotations } = (await cluster.get(kinds.ingress, 'shop')).metadata;
    const { TargetGroups } = JSON.parse(
      annotations['alb.ingress.kubernetes.io/actions.shop-stable'],
    ).ForwardConfig;
    return TargetGroups.map(({ Weight }: any) => Weight).join(':');
  };

  it('passes an analysis step, then is aborted by background analysis in mid-pause', async () => {
    const steps = [{ setWeight: 50 }, { analysis: analysis('once') }, { pause: {} }];
    await deploy('examples/routers/alb.yaml', { canary: { steps, analysis: analysis('always') } });
    const { status } = await cluster.untilRollout('shop', { phase: 'Paused', currentStepIndex: 2 });
    expect(await runPhases()).toEqual({ Background: 'Running', Step: 'Successful' });

    errorRates[status.currentPodHash] = 0.5;

    const aborted = await cluster.untilRollout('shop', { abort: true });
    expect(aborted.status.message).toBe(
      'RolloutAborted: Rollout aborted update to revision 2: ' +
        'Metric "errors" assessed Failed due to failed (1) > failureLimit (0)',
    );
    await cluster.until('the traffic is back', async () => (await albWeights()) === '0:100');
  });

  it('moves the active Service back when post-promotion analysis fails, and tries afresh on a retry', async () => {
    const blueGreen = { prePromotionAnalysis: analysis('once'), postPromotionAnalysis: analysis('once') };
    await deploy('examples/blue-green.yaml', { blueGreen });
    const { status } = await cluster.untilRollout('shop', { phase: 'Paused' });
    errorRates[status.currentPodHash] = 0.5;

    await cluster.argo.promote('shop');

    await cluster.untilRollout('shop', { abort: true });
    expect(await runPhases()).toEqual({ PrePromotion: 'Successful', PostPromotion: 'Failed' });
    await untilPods(cluster, { v1: 3 });
    expect(await selectedBy(cluster, 'shop-active')).toBe('v1');

    errorRates = {};
    await cluster.argo.retry('shop');
    await cluster.untilRollout('shop', { phase: 'Paused' });
    await cluster.argo.promote('shop');
    await cluster.untilRollout('shop', { phase: 'Healthy' });
    expect(await selectedBy(cluster, 'shop-active')).toBe('v2');
  });

  it.each([53, 253])(
    'has a name of %i characters, and is released through every kind of trial',
    async (length) => {
      const name = '1st.shop-'.padEnd(length, 'x');
      const experiment = {
        templates: [{ name: 'Trial one', specRef: 'canary', weight: 10 }],
        analyses: [{ name: 'Errors', templateName: 'once', args, requiredForCompletion: true }],
        scaleDownDelaySeconds: 0,
      };
      const objects = quickExample('examples/routers/alb.yaml');
      const rollout = objects.find(({ kind }) => kind === 'Rollout');
      rollout.metadata.name = name;
      Object.assign(rollout.spec.strategy.canary, {
        steps: [{ experiment }, { analysis: analysis('once') }],
        analysis: analysis('always'),
      });
      await cluster.apply(...objects);
      const { status } = await cluster.untilRollout(name, { phase: 'Healthy' });

      await cluster.argo.setImage(name, 'shop:v2');

      await cluster.until('v2 is stable', async () => {
        const now = (await cluster.get(argoKinds.rollout, name)).status;
        expect(now.abort && now.message).toBeFalsy();
        return now.stableRS !== status.stableRS;
      });
      const [trial] = await cluster.list(argoKinds.experiment);
      expect(trial.status.phase).toBe('Successful');
      expect(await cluster.list(argoKinds.analysisRun)).toHaveLength(3);
      await untilEvent(cluster, 'NewServiceCreated');
    },
  );

  it('gives a weighted experiment its traffic while it runs, and goes on when it ends', async () => {
    const experiment = {
      templates: [
        { name: 'baseline', specRef: 'stable', weight: 10 },
        { name: 'trial', specRef: 'canary', weight: 10 },
      ],
      analyses: [{ name: 'errors', templateName: 'always', args }],
      scaleDownDelaySeconds: 0,
    };
    await deploy('examples/routers/alb.yaml', { canary: { steps: [{ experiment }, { pause: {} }] } });
    await cluster.until('both have traffic', async () => (await albWeights()) === '0:10:10:80');
    await untilPods(cluster, { v1: 3, v2: 1 });
    await cluster.until('it has been measured', async () =>
      (await cluster.list(argoKinds.analysisRun)).some(
        ({ status }) => status?.metricResults?.[0]?.successful,
      ),
    );

    const [{ metadata }] = await cluster.list(argoKinds.experiment);
    await cluster.patch(argoKinds.experiment, metadata.name, { spec: { terminate: true } });

    await cluster.untilRollout('shop', { phase: 'Paused', currentStepIndex: 1 });
    expect(await albWeights()).toBe('0:100');
    await untilPods(cluster, { v1: 2 });
  });
});
