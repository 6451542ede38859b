import type { BlueGreenStrategy, CanaryStrategy, RolloutSpec } from '../../../shared/api/argo/rollout.ts';
import { between, notNegative, present, type Problems, under } from '../../../shared/api/problems.ts';
import { isAmount } from '../strategies/arithmetic.ts';
import { stepProblems } from './steps.ts';

export const MAX_STEPS = 500;

export function* blueGreenProblems(strategy: BlueGreenStrategy, spec: RolloutSpec): Problems {
  const { activeService, previewReplicaCount, autoPromotionSeconds } = strategy;
  if (!activeService) yield 'activeService: required';
  yield* notNegative({ previewReplicaCount, autoPromotionSeconds });
  yield* commonProblems(strategy, spec);
}

export function* canaryProblems(strategy: CanaryStrategy, spec: RolloutSpec): Problems {
  const { steps = [], maxSurge = '25%', maxUnavailable = '25%', minPodsPerReplicaSet } = strategy;
  if (steps.length > MAX_STEPS) yield `steps: there are ${steps.length}, and the limit is ${MAX_STEPS}`;
  yield* commonProblems(strategy, spec);
  yield* amountProblems('maxSurge', maxSurge);
  if ([maxSurge, maxUnavailable].every((amount) => Number.parseInt(String(amount), 10) === 0)) {
    yield 'maxSurge: must not be 0 when maxUnavailable is 0';
  }
  yield* notNegative({ minPodsPerReplicaSet });

  const threshold = strategy.replicaProgressThreshold;
  if (threshold && !['Percent', 'Pods'].includes(threshold.type)) {
    yield `replicaProgressThreshold.type: must be Percent or Pods, but is ${JSON.stringify(threshold.type)}`;
  }
  if (strategy.pingPong && !(strategy.pingPong.pingService && strategy.pingPong.pongService))
    yield 'pingPong: needs both pingService and pongService';
  yield* strategy.trafficRouting ? routedProblems(strategy) : basicProblems(strategy);
  for (const [index, step] of steps.entries()) {
    for (const problem of stepProblems(step, strategy)) yield `steps[${index}]${problem}`;
  }
}

function* amountProblems(field: string, amount: number | string = 0): Problems {
  if (!isAmount(amount))
    yield `${field}: must be a number of pods or a percentage, but is ${JSON.stringify(amount)}`;
}

function* commonProblems(strategy: CanaryStrategy | BlueGreenStrategy, spec: RolloutSpec): Problems {
  const { scaleDownDelaySeconds, scaleDownDelayRevisionLimit, abortScaleDownDelaySeconds } = strategy;
  yield* notNegative({ scaleDownDelaySeconds, scaleDownDelayRevisionLimit, abortScaleDownDelaySeconds });
  yield* amountProblems('maxUnavailable', strategy.maxUnavailable);
  if ('activeService' in strategy && (scaleDownDelayRevisionLimit ?? 0) > (spec.revisionHistoryLimit ?? 10)) {
    yield 'scaleDownDelayRevisionLimit: must not be more than spec.revisionHistoryLimit';
  }
  if (!strategy.antiAffinity) return;
  if (present(strategy.antiAffinity).length !== 1) yield 'antiAffinity: must have exactly one kind of rule';
  const field = 'preferredDuringSchedulingIgnoredDuringExecution';
  yield* between(`antiAffinity.${field}.weight`, strategy.antiAffinity[field]?.weight, 1, 100);
}

function* basicProblems({ scaleDownDelaySeconds, dynamicStableScale }: CanaryStrategy): Problems {
  const routedOnly = { scaleDownDelaySeconds, dynamicStableScale: dynamicStableScale || undefined };
  for (const field of present(routedOnly)) yield `${field}: needs trafficRouting`;
}

function* routedProblems(strategy: CanaryStrategy): Problems {
  const { trafficRouting = {}, pingPong, stableService, canaryService } = strategy;
  const { maxTrafficWeight, managedRoutes: _, plugins = {}, ...builtIn } = trafficRouting;
  const named = [...present(builtIn), ...Object.keys(plugins)];
  if (named.length === 0) yield 'trafficRouting: must name a router';

  if (strategy.dynamicStableScale && strategy.scaleDownDelaySeconds !== undefined) {
    yield 'scaleDownDelaySeconds: cannot be used with dynamicStableScale';
  }
  if ((maxTrafficWeight ?? 100) !== 100 && present(builtIn).some((router) => router !== 'nginx')) {
    yield 'trafficRouting.maxTrafficWeight: works only with NGINX and Gateway API';
  }
  yield* under('trafficRouting', between('maxTrafficWeight', maxTrafficWeight, 1, 1_000_000_000));

  if (pingPong) {
    if (!builtIn.alb && !builtIn.istio && Object.keys(plugins).length === 0)
      yield 'pingPong: works only with ALB, Istio and Gateway API';
    if (builtIn.alb && !builtIn.alb.rootService)
      yield 'trafficRouting.alb.rootService: required with pingPong';
  }
  // Beside stableService and canaryService, only the load balancer uses ping and pong.
  const takesOtherPair = (router: string) => {
    if (router === 'alb') return !pingPong;
    if (router === 'istio' && builtIn.istio?.destinationRule) return false;
    const canSwap = router === 'istio' || router in plugins;
    return !(canSwap && pingPong) || Boolean(stableService || canaryService);
  };
  if (named.some(takesOtherPair)) {
    if (!stableService) yield 'stableService: required by trafficRouting';
    if (!canaryService) yield 'canaryService: required by trafficRouting';
  }
}
