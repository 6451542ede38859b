import { isDeepStrictEqual } from 'node:util';
import { canRun, imageOf, isReady } from '../model/workloads.ts';
import { demand } from '../model/world.ts';
import type { App } from './app.ts';
import {
  isBasicCanary,
  isRestarting,
  podsToCarry,
  rollingLimits,
  sizeSetByHand,
  weightsReached,
} from './contract.ts';
import { UNPINNED } from './data-plane.ts';
import { HASH } from './manifests.ts';

/** Once the writes have stopped, the cluster must be where the spec and the commands say. */
export function checkRest(app: App): void {
  const { rollout, status, stable } = app;
  const image = imageOf(rollout);
  expectThat(app, status.observedGeneration === String(rollout.metadata.generation), 'the spec is observed');
  expectThat(app, !app.condition('InvalidSpec'), 'the spec is valid');
  expectThat(app, app.imageWith(status.currentPodHash) === image, 'the template is taken up');

  expectThat(
    app,
    isDeepStrictEqual(app.strategy, rollout.spec.strategy) || !canRun(stable),
    'the strategy is taken up',
  );
  checkEveryBackendHasAPod(app);

  if (!status.stableRS) return expectThat(app, rollout.spec.paused, 'only a pause holds up the first deploy');
  if (status.abort) return canRun(stable) ? checkAborted(app) : undefined;
  if (rollout.spec.paused)
    return Object.keys({ ...app.sizes, [stable]: 0, [image]: 0 }).every(canRun)
      ? checkHalted(app)
      : undefined;
  if (!canRun(image) && rollout.spec.replicas > 0) {
    const isReported = ['Degraded', 'Paused'].includes(status.phase);
    return expectThat(app, isReported, 'a stuck update is reported');
  }
  if (status.pauseConditions) return canRun(stable) ? checkPaused(app) : undefined;
  // A step may lower the weight again, and nothing tells a broken stable version from one that is growing back.
  const mayBeStuck = !canRun(stable) && rollout.spec.strategy.canary?.dynamicStableScale;
  if (!mayBeStuck || status.phase !== 'Degraded') checkFinished(app);
}

/** While trouble holds the update, an abort has taken effect and the stable version follows the replica count. */
export function checkCare(app: App): void {
  const { rollout, status, stable, strategy } = app;
  // A restart that is held keeps its spare pod.
  if (!status.stableRS || !canRun(stable) || isRestarting(rollout)) return;
  const isUpdating = status.stableRS !== status.currentPodHash;
  if (status.abort && isUpdating) return checkAborted(app);
  if (!isUpdating) return checkServedBy(app, stable);
  const isBroken = !Object.keys(app.sizes).every(canRun);
  if (!isBroken) checkHalted(app, { ...rollout, spec: { ...rollout.spec, strategy } });
}

/** Even at weight 0, for as long as any version has one. */
export function checkEveryBackendHasAPod(app: App): void {
  const ready = app.pods().filter(isReady);
  for (const { proxy, selectors, weights } of app.routes) {
    const hasPod = (backend: string) =>
      ready.some(({ metadata }) => [UNPINNED, metadata.labels[HASH]].includes(selectors[backend]));
    const isServed = Object.entries(weights).some(([backend, weight]) => weight > 0 && hasPod(backend));
    const isIdleOnes = Object.keys(weights).every((backend) => hasPod(backend) || weights[backend]! > 0);
    expectThat(app, proxy === 'kube-proxy' || !isServed || isIdleOnes, 'a Service with no weight has a pod');
  }
}

function expectThat(app: App, holds: unknown, what: string): void {
  demand(holds, `At rest, ${what}`, () => {
    const { phase, message, currentStepIndex: step } = app.status;
    const routes = app.routes.map(
      ({ name, shares }) =>
        `${name}: ${[...shares].map(([hash, share]) => `${share}% ${app.imageWith(hash)}`).join(', ')}`,
    );
    const { waitingFor } = app.world.lastPlan ?? {};
    return JSON.stringify({ phase, message, step, stable: app.stable, sizes: app.sizes, routes, waitingFor });
  });
}

const podCount = (app: App) => app.pods().length;

function checkServedBy(app: App, image: string): void {
  const { replicas } = app.rollout.spec;
  const hasItAll = app.routes.every(
    ({ isMatch, shares }) => !isMatch && [...shares.keys()].every((hash) => app.imageWith(hash) === image),
  );
  expectThat(app, replicas === 0 || hasItAll, 'one version has all the traffic');
  expectThat(app, app.pods(image).length === replicas, 'the serving version has the replica count');
}

function checkAborted(app: App): void {
  const { canary, blueGreen } = app.strategy;
  checkServedBy(app, app.stable);
  expectThat(app, app.status.phase === 'Degraded', 'an abort is reported');
  const keepsPods =
    (blueGreen ?? canary.trafficRouting) && (canary ?? blueGreen).abortScaleDownDelaySeconds === 0;
  expectThat(app, keepsPods || podCount(app) === app.rollout.spec.replicas, 'an aborted version is gone');
}

/** Wherever `spec.paused` stopped it, a change of replica count has still gone through. */
function checkHalted(app: App, rollout = app.rollout): void {
  const { replicas } = rollout.spec;
  if (isBasicCanary(rollout)) {
    const { surge, unavailable } = rollingLimits(rollout);
    return expectThat(
      app,
      podCount(app) >= replicas - unavailable && podCount(app) <= replicas + surge,
      'a halted update follows the replica count',
    );
  }
  for (const { shares } of app.routes.filter(({ isMatch }) => !isMatch)) {
    for (const [hash, share] of shares) {
      const byHand = hash === app.status.stableRS ? undefined : sizeSetByHand(rollout);
      const pods = hash === UNPINNED ? app.pods() : app.pods(app.imageWith(hash));
      expectThat(
        app,
        pods.length >= Math.min(podsToCarry(rollout, share), byHand ?? Infinity),
        'a halted update has pods for its traffic',
      );
    }
  }
}

function checkPaused(app: App): void {
  const { rollout, stable } = app;
  const { replicas, strategy } = rollout.spec;
  const image = imageOf(rollout);
  const pods = app.pods(image).length;
  expectThat(app, app.status.phase === 'Paused', 'a pause is reported');
  if (strategy.blueGreen) {
    const { previewReplicaCount = replicas, previewService, autoPromotionEnabled } = strategy.blueGreen;
    expectThat(app, autoPromotionEnabled === false, 'a timed pause has ended');
    expectThat(app, pods === (replicas && previewReplicaCount), 'the preview has its size');
    expectThat(app, !(image in app.traffic), 'the preview has no production traffic');
    return expectThat(
      app,
      !previewService || app.selectedBy(previewService) === image,
      'the preview is selected',
    );
  }

  const step = strategy.canary.steps[app.status.currentStepIndex];
  expectThat(app, step?.pause && step.pause.duration === undefined, 'a timed pause has ended');
  const isStoodInFor =
    isBasicCanary(rollout) &&
    strategy.canary.stableService &&
    rollingLimits(rollout).surge === 0 &&
    !app.sizes[stable];
  const serving = isStoodInFor ? app.selectedBy(strategy.canary.stableService) : stable;
  const expected = [...new Set([image, serving])].flatMap((each) => app.pods(each));
  expectThat(app, podCount(app) === expected.length, 'superseded versions are gone');
  const weight = weightsReached(rollout).at(-1)!;
  const exact = (replicas * weight) / 100;
  if (isBasicCanary(rollout)) {
    expectThat(
      app,
      pods === Math.floor(exact) || pods === Math.ceil(exact),
      "the canary has the step's size",
    );
    return expectThat(
      app,
      [replicas, replicas + 1].includes(podCount(app)),
      'the pods add up to the replica count',
    );
  }
  expectThat(
    app,
    pods === (replicas && (sizeSetByHand(rollout) ?? Math.ceil(exact))),
    "the canary has the step's size",
  );
  const share = pods > 0 ? weight : 0;
  const weighted = app.routes.filter(({ isMatch }) => !isMatch);
  expectThat(
    app,
    replicas === 0 || weighted.every(({ shares }) => (shares.get(app.status.currentPodHash) ?? 0) === share),
    "the canary has the step's weight",
  );
  const stableSize = strategy.canary.dynamicStableScale
    ? Math.max(Math.ceil((replicas * (100 - share)) / 100), Math.min(replicas, 1))
    : replicas;
  expectThat(app, app.pods(stable).length === stableSize, 'the stable version has its size');
  const header = strategy.canary.steps
    .slice(0, app.status.currentStepIndex)
    .findLast((each: any) => each.setHeaderRoute);
  const hasHeaderRoute = app.routes.length > weighted.length;
  expectThat(
    app,
    hasHeaderRoute === Boolean(header?.setHeaderRoute.match && pods > 0),
    'header routes are as the steps say',
  );
}

export function checkFinished(app: App): void {
  const { rollout, status } = app;
  const { replicas, restartAt, strategy, revisionHistoryLimit = 10 } = rollout.spec;
  const image = imageOf(rollout);
  expectThat(app, status.phase === 'Healthy' && app.stable === image, 'the update has finished');
  checkServedBy(app, image);
  expectThat(app, podCount(app) === replicas, 'superseded versions are gone');
  expectThat(app, app.replicaSets.length <= revisionHistoryLimit + 1, 'the history is within its limit');

  const isFresh = ({ metadata }: any) => !restartAt || metadata.creationTimestamp >= restartAt;
  expectThat(app, !isRestarting(rollout) && app.pods().every(isFresh), 'every pod has been restarted');
  const role = strategy.canary?.stableMetadata ?? strategy.blueGreen?.activeMetadata;
  const hasRole = ({ metadata }: any) =>
    metadata.labels.role === role?.labels.role && isDeepStrictEqual(metadata.annotations, role?.annotations);
  expectThat(app, app.pods().every(hasRole), 'pods have the metadata of their role');
}
