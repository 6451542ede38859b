import { selectorString } from '../../../api/selector.ts';
import type { ObjectSet } from '../../../kube/object-set.ts';
import { missingService } from '../../backend-list.ts';
import { experimentPort, lacksExperimentPort, noExperimentPort } from '../../experiment-port.ts';
import type { Routing } from '../../router.ts';
import { stepsOf } from '../../steps.ts';
import { headerRulesProblem } from './header-rules.ts';
import { type NamedRoute, settingsOf } from './settings.ts';
import { routesOf, targetOf } from './targets.ts';
import { weightsProblem } from './weights.ts';

const headerSteps = (routing: Routing) =>
  stepsOf(routing).flatMap(({ setHeaderRoute }) => setHeaderRoute ?? []);

/** To follow the route's name. */
function routeProblem(named: NamedRoute, routing: Routing, objects: ObjectSet): string | undefined {
  const target = targetOf(named, routing, objects);
  if (!target) return 'does not exist';
  const { object, dialect, weighted, rules, forHeaders } = target;
  if (weighted.length === 0) {
    return `has no rule with both ${routing.stableService} and ${routing.canaryService} in its backendRefs`;
  }
  const weights = stepsOf(routing)
    .flatMap(({ setWeight, experiment }) => [
      setWeight,
      ...(experiment?.templates ?? []).map(({ weight }) => weight),
    ])
    .filter((weight) => weight !== undefined);
  for (const { rule, canary } of weighted) {
    if (lacksExperimentPort(routing, () => experimentPort(routing, objects, canary.port) !== undefined))
      return noExperimentPort(routing, canary.port);
    const problem = weightsProblem(object, rule.backendRefs ?? [], dialect, routing, weights);
    if (problem) return problem;
  }
  if (!named.takesHeaderRoutes) return undefined;
  return headerRulesProblem(
    headerSteps(routing),
    weighted,
    rules.filter((rule) => !forHeaders.includes(rule)),
  );
}

export function gatewayProblem(routing: Routing, objects: ObjectSet): string | undefined {
  const { problem, selectors } = settingsOf(routing);
  const early = problem ?? missingService(routing);
  if (early) return early;

  const routes = routesOf(routing, objects).filter(({ selection }) => selection !== 'matched');
  if (routes.length === 0) {
    if (!selectors[0]) return 'names no route';
    const { field, ref, selector } = selectors[0];
    return `${field}: there is no ${ref.kind.kind} in ${ref.namespace} that matches "${selectorString(selector)}"`;
  }
  for (const named of routes) {
    const { kind, namespace, name } = named.ref;
    const fault = routeProblem(named, routing, objects);
    if (fault) return `${named.field}: ${kind.kind} ${namespace}/${name} ${fault}`;
  }
  const { istio, alb, apisix } = routing.config;
  const honoured = istio ?? alb ?? apisix ?? routes.some(({ takesHeaderRoutes }) => takesHeaderRoutes);
  if (honoured || headerSteps(routing).length === 0) return undefined;
  return 'a setHeaderRoute step needs httpRoute, grpcRoute, or a listed one with useHeaderRoutes';
}
