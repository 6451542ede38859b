import type { CanaryStep, CanaryStrategy, TrafficRouting } from '../../../shared/api/argo/rollout.ts';
import { between, notNegative, present, type Problems, under } from '../../../shared/api/problems.ts';
import { pauseSeconds } from '../strategies/steps.ts';

const exclusive = new Set(['setWeight', 'pause', 'experiment', 'analysis']);

/** Problems continue the step's own path, so each starts with a dot or a colon. */
export function* stepProblems(step: CanaryStep, { trafficRouting }: CanaryStrategy): Problems {
  const actions = present(step);
  if (actions.length === 0) yield ': is empty';
  if (actions.filter((action) => exclusive.has(action)).length > 1) {
    yield ': must have only one of setWeight, pause, experiment and analysis';
  }
  yield* under('', actionProblems(step, trafficRouting));
}

function* actionProblems(step: CanaryStep, routing?: TrafficRouting): Problems {
  const { setCanaryScale, setHeaderRoute, setMirrorRoute } = step;
  const maxWeight = routing?.maxTrafficWeight ?? 100;
  if (step.plugin)
    yield `plugin: Go plugins are not supported, so ${JSON.stringify(step.plugin.name)} cannot run`;

  yield* between('setWeight', step.setWeight, 0, maxWeight);
  const duration = step.pause?.duration;
  if (duration !== undefined && pauseSeconds(duration) === undefined) {
    yield `pause.duration: must be seconds or a duration such as 10m, but is ${JSON.stringify(duration)}`;
  }
  if (!routing) {
    for (const field of present({ setCanaryScale, setHeaderRoute, setMirrorRoute }))
      yield `${field}: needs a router in trafficRouting`;
    return;
  }
  yield* notNegative({
    'setCanaryScale.replicas': setCanaryScale?.replicas,
    'setCanaryScale.weight': setCanaryScale?.weight,
  });
  if (setHeaderRoute) yield* under('setHeaderRoute', headerRouteProblems(setHeaderRoute, routing));
  if (setMirrorRoute) yield* under('setMirrorRoute', mirrorRouteProblems(setMirrorRoute, routing));
}

function* nameProblems(name: string | undefined, { managedRoutes = [] }: TrafficRouting): Problems {
  if (!managedRoutes.some((route) => route.name === name)) {
    yield `name: ${JSON.stringify(name ?? '')} is not in trafficRouting.managedRoutes`;
  }
}

function* matchProblems(path: string, match: object | undefined): Problems {
  if (match && present(match).length !== 1) yield `${path}: must have exactly one of exact, prefix and regex`;
}

function* headerRouteProblems(
  route: NonNullable<CanaryStep['setHeaderRoute']>,
  routing: TrafficRouting,
): Problems {
  if (!(routing.istio ?? routing.alb ?? routing.apisix ?? routing.plugins)) {
    yield 'match: header routes need Istio, ALB, APISIX or Gateway API';
  }
  yield* nameProblems(route.name, routing);
  for (const [index, { headerValue }] of (route.match ?? []).entries()) {
    yield* matchProblems(`match[${index}].headerValue`, headerValue);
    if (routing.alb && !headerValue.exact)
      yield `match[${index}].headerValue: an ALB can match only exact values`;
  }
}

function* mirrorRouteProblems(
  route: NonNullable<CanaryStep['setMirrorRoute']>,
  routing: TrafficRouting,
): Problems {
  if (!routing.istio && !routing.plugins) yield 'match: mirror routes need Istio';
  yield* nameProblems(route.name, routing);
  yield* between('percentage', route.percentage, 0, 100);
  for (const [index, { method, path, headers = {} }] of (route.match ?? []).entries()) {
    yield* matchProblems(`match[${index}].method`, method);
    yield* matchProblems(`match[${index}].path`, path);
    for (const [name, value] of Object.entries(headers))
      yield* matchProblems(`match[${index}].headers.${name}`, value);
  }
}
