import { App } from '../../../test/simulation/rollout/app.ts';
import {
  aWorld,
  anUpdate,
  aRollout,
  blueGreen,
  canary,
  command,
  deploy,
  pause,
  services,
  via,
  wait,
  weight,
} from '../../../test/simulation/rollout/scenario.ts';

// Manifests that Argo accepts and releases.

const pingPong = { pingService: 'ping', pongService: 'pong' };
const threshold = (type: string, value: number) => ({ replicaProgressThreshold: { type, value } });

it.each([
  ['canary.analysis: has no effect', canary([], { analysis: {} })],
  ['canary.steps[0].analysis: has no effect', canary([{ analysis: { templates: [] } }])],
  ['blueGreen.prePromotionAnalysis: has no effect', blueGreen({ prePromotionAnalysis: {} })],
  ['canary.pingPong: has no effect on traffic', canary([weight(50)], { pingPong })],
  ['canary.maxSurge: has no effect', canary([weight(50)], { ...via.istio, maxSurge: 'one' })],
  ['blueGreen.maxUnavailable: has no effect', blueGreen({ maxUnavailable: -1 })],
  [
    'canary.minPodsPerReplicaSet: is negative',
    canary([weight(50)], { ...via.istio, minPodsPerReplicaSet: -1 }),
  ],
  ['blueGreen.scaleDownDelaySeconds: is negative', blueGreen({ scaleDownDelaySeconds: -1 })],
  ['blueGreen.scaleDownDelayRevisionLimit: is negative', blueGreen({ scaleDownDelayRevisionLimit: -1 })],
  ['blueGreen.autoPromotionSeconds: is negative', blueGreen({ autoPromotionSeconds: -1 })],
  ['canary.replicaProgressThreshold.type: "pods"', canary([weight(50)], threshold('pods', 1))],
  ['canary.replicaProgressThreshold: has no effect', canary([weight(50)], threshold('Pods', -1))],
])('releases, with one Warning that %s', async (words, strategy) => {
  const app = await anUpdate(strategy);
  await wait(app, 60);
  expect([app.status.phase, app.sizes]).toEqual(['Healthy', { v2: 4 }]);
  expect(app.events('FieldsIgnored')).toEqual([expect.stringContaining(`spec.strategy.${words}`)]);
});

// The monitors would take it for a routed canary.
it.each([{}, { plugins: {} }])('makes a basic canary of trafficRouting %j', async (trafficRouting) => {
  const app = new App(aWorld(), {
    strategy: canary([weight(50), pause()], { trafficRouting, dynamicStableScale: true }),
  });
  await wait(app);
  await deploy(app, 'v2');
  expect([app.status.phase, app.sizes]).toEqual(['Paused', { v1: 2, v2: 2 }]);
  expect(app.events('FieldsIgnored')).toEqual([
    expect.stringMatching(/trafficRouting: names no router.*dynamicStableScale: has no effect/),
  ]);
});

it('does not take a negative delay after an abort to mean for ever', async () => {
  const app = await anUpdate(blueGreen({ autoPromotionEnabled: false, abortScaleDownDelaySeconds: -1 }));
  await command(app, 'abort');
  expect(app.sizes).toEqual({ v1: 4 });
});

it.each([{}, services])(
  'has ping and pong take turns at the canary with no router, beside %j',
  async (others) => {
    const app = await aRollout(canary([weight(50), pause()], { pingPong, ...others }));
    const seen = [];
    for (const image of ['v2', 'v3']) {
      await deploy(app, image);
      const { stablePingPong: stable } = app.status.canary;
      const [stableSide, canarySide] = stable === 'ping' ? ['ping', 'pong'] : ['pong', 'ping'];
      seen.push([stable, app.selectedBy(stableSide), app.selectedBy(canarySide)]);
      await command(app, 'promote');
    }
    expect(seen).toEqual([
      ['ping', 'v1', 'v2'],
      ['pong', 'v2', 'v3'],
    ]);
  },
);
