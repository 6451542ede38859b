import { kinds } from '../../../shared/kube/kinds.ts';
import { demand, type Monitor } from '../model/world.ts';
import { stepsOf } from '../rollout/contract.ts';
import { HASH } from '../rollout/manifests.ts';
import { INTERVAL_SECONDS, type JudgedApp } from './judged-app.ts';

/** An interval, the grace that a late measurement gets, and time for the writes of one pass. */
const FRESH_MS = (INTERVAL_SECONDS + 7) * 1000;

/** "No data is not success", judged by what the metric source really answered. */
export class VerdictMonitor implements Monitor {
  readonly #app: JudgedApp;
  #before: any;
  #attemptBegan = 0;

  constructor(app: JudgedApp) {
    this.#app = app;
  }

  writing(): void {
    this.#before = this.#app.rollout;
  }

  wrote(): void {
    const { rollout, strategy, status: is, world } = this.#app;
    const was = this.#before.status ?? {};
    this.#checkExperimentRoutes();
    const startsOver = was.currentPodHash !== is.currentPodHash || Boolean(was.abortedAt);
    if (startsOver) this.#attemptBegan = world.clock.now;
    const maySkip = !was.stableRS || was.stableRS === is.currentPodHash || was.promoteFull || is.promoteFull;
    if (this.#before === rollout || maySkip || is.abortedAt) return;

    const image = this.#app.imageWith(is.currentPodHash);
    const measuredAt = this.#app.metrics.lastSuccessAt.get(image) ?? -Infinity;
    const needs = (since: number, what: string) =>
      demand(measuredAt >= since, 'No data is not success', () => `${image} got past ${what} unmeasured`);

    const { canary, blueGreen } = strategy;
    const isPromotion = was.stableRS !== is.stableRS;
    const passed = stepsOf({ spec: { strategy } }).slice(
      startsOver ? 0 : was.currentStepIndex,
      is.currentStepIndex,
    );
    const isOverruled = was.controllerPause && !was.pauseConditions;
    if (passed.slice(isOverruled ? 1 : 0).some((step) => step.analysis ?? step.experiment)) {
      needs(this.#attemptBegan, 'a step');
    }
    const isWatched =
      canary?.analysis && (isPromotion || is.currentStepIndex > (canary.analysis.startingStep ?? 0));
    if (isWatched && (isPromotion || passed.length > (isOverruled ? 1 : 0))) {
      needs(world.clock.now - FRESH_MS, 'background analysis');
    }
    const isApproval = is.blueGreen?.scaleUpPreviewCheckPoint && !was.blueGreen?.scaleUpPreviewCheckPoint;
    if (blueGreen?.prePromotionAnalysis && isApproval) needs(this.#attemptBegan, 'pre-promotion analysis');
    if (blueGreen?.postPromotionAnalysis && isPromotion) needs(this.#attemptBegan, 'post-promotion analysis');
  }

  /** An experiment has pods for as long as any proxy may give it weight, and the proxy knows of them first. */
  #checkExperimentRoutes(): void {
    const { believedRoutes, proxies, world } = this.#app;
    for (const { proxy, weights, selectors } of believedRoutes) {
      for (const [backend, weight] of Object.entries(weights)) {
        if (!backend.endsWith('-trial') || weight === 0) continue;
        const known = proxies.get(proxy)!.knownPods(backend, selectors[backend]!);
        const isRunning = world.store
          .all(kinds.replicaSet)
          .some(({ metadata, spec }) => metadata.labels[HASH] === selectors[backend] && spec.replicas > 0);
        demand(isRunning && known > 0, 'No route without pods', () => `${backend} may have weight ${weight}`);
      }
    }
  }
}
