import { isDeepStrictEqual } from 'node:util';
import { lookup, type ObjectSet } from '../../../kube/object-set.ts';
import type { Write } from '../../../runtime/controller.ts';
import { patch } from '../../../runtime/writes.ts';
import {
  AT_REST,
  type Dialect,
  liveSplit,
  missingService,
  missingSide,
  reweighted,
  roleByService,
  sharesOf,
} from '../../backend-list.ts';
import { experimentRecord, experimentServices } from '../../experiment-record.ts';
import type { Router, Routing, Split } from '../../router.ts';
import { stepsOf, weightedTemplates } from '../../steps.ts';
import { weightChange } from '../../weight-change.ts';
import { canaryServiceRef, experimentPort } from './experiment-port.ts';
import {
  headerRules,
  headerRulesProblem,
  isHeaderRule,
  sameRules,
  type WeightedRule,
} from './header-rules.ts';
import type { BackendRef, GatewayRoute, Rule } from './objects.ts';
import { GATEWAY_PLUGIN, type NamedRoute, type Settings, settingsOf } from './settings.ts';

export const GATEWAY_SETTLE_SECONDS = 10;

/** A route that exists, with its rules sorted by whose they are. */
interface Target extends NamedRoute {
  object: GatewayRoute;
  dialect: Dialect<BackendRef>;
  rules: Rule[];
  weighted: WeightedRule[];
  forHeaders: Rule[];
}

function settingsOrNone(routing: Routing): Settings {
  const settings = settingsOf(routing);
  return settings.ok ? settings.value : { routes: [] };
}

function targetOf(
  named: NamedRoute,
  routing: Routing,
  objects: ObjectSet,
  split?: Split,
): Target | undefined {
  const object = lookup<GatewayRoute>(objects, named.ref);
  if (!object) return undefined;
  const experiments = experimentServices(object, routing, split);
  const dialect: Dialect<BackendRef> = {
    defaultWeight: 1,
    roleOf: ({ name, namespace = routing.namespace }) =>
      namespace === routing.namespace ? roleByService(name, routing, experiments) : 'other',
    experimentBeside: (canary, name) => ({ ...canary, name, port: experimentPort(canary, routing, objects) }),
  };
  const rules = object.spec?.rules ?? [];
  const weighted = rules.flatMap((rule) => {
    const { backendRefs = [] } = rule;
    const canary = backendRefs.find((backend) => dialect.roleOf(backend) === 'canary');
    return canary && !missingSide(backendRefs, dialect) ? [{ rule, canary }] : [];
  });
  const forHeaders = named.takesHeaderRoutes ? rules.filter((rule) => isHeaderRule(rule, routing)) : [];
  return { ...named, object, dialect, rules, weighted, forHeaders };
}

const targetsOf = (routing: Routing, objects: ObjectSet, split?: Split): Target[] =>
  settingsOrNone(routing).routes.flatMap((named) => targetOf(named, routing, objects, split) ?? []);

const headerSteps = (routing: Routing) =>
  stepsOf(routing).flatMap(({ setHeaderRoute }) => setHeaderRoute ?? []);

/** To follow the route's name. */
function routeProblem(named: NamedRoute, routing: Routing, objects: ObjectSet): string | undefined {
  const target = targetOf(named, routing, objects);
  if (!target) return 'does not exist';
  const { weighted, rules, forHeaders } = target;
  if (weighted.length === 0) {
    return `has no rule with both ${routing.stableService} and ${routing.canaryService} in its backendRefs`;
  }
  const portless = weighted.some(({ canary }) => experimentPort(canary, routing, objects) === undefined);
  if (portless && weightedTemplates(routing).length > 0) {
    return `has no port for an experiment: give Service ${routing.canaryService} a numeric targetPort`;
  }
  if (!named.takesHeaderRoutes) return undefined;
  return headerRulesProblem(headerSteps(routing), weighted, rules.length - forHeaders.length);
}

function problem(routing: Routing, objects: ObjectSet): string | undefined {
  const settings = settingsOf(routing);
  if (!settings.ok) return settings.problem;
  const missing = missingService(routing);
  if (missing) return missing;
  const { routes } = settings.value;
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

function rulesFor(target: Target, { maxWeight }: Routing, split: Split): Rule[] {
  const { dialect, weighted, forHeaders } = target;
  const rules = target.rules.map((rule) =>
    weighted.some((each) => each.rule === rule)
      ? { ...rule, backendRefs: reweighted(rule.backendRefs ?? [], dialect, split, maxWeight) }
      : rule,
  );
  const wanted = split.routes.flatMap((route) =>
    target.takesHeaderRoutes && 'header' in route ? headerRules(route.name, route.header, weighted) : [],
  );
  if (sameRules(forHeaders, wanted, target.ref.namespace)) return rules;
  return [...rules.filter((rule) => !forHeaders.includes(rule)), ...wanted];
}

function writeRoute(target: Target, routing: Routing, split: Split): Write[] {
  const { ref, object } = target;
  const rules = rulesFor(target, routing, split);
  const present = rules.flatMap(({ backendRefs = [] }) => backendRefs.map(({ name }) => name));
  const annotations = isDeepStrictEqual(rules, target.rules)
    ? undefined
    : experimentRecord(object, split, present);

  const { label } = settingsOrNone(routing);
  const value = split.canaryWeight > 0 ? label?.value : undefined;
  const labels =
    label && object.metadata.labels?.[label.key] !== value ? { [label.key]: value ?? null } : undefined;

  const changes = { metadata: { labels, annotations }, spec: { rules } };
  return patch(ref.kind, object, changes, weightChange(routing, ref, split.canaryWeight));
}

export const gatewayApi: Router = {
  objects: (routing) => [
    ...settingsOrNone(routing).routes.map(({ ref }) => ref),
    ...(routing.canaryService ? [canaryServiceRef(routing)] : []),
  ],

  problem(routing, objects) {
    const found = problem(routing, objects);
    return found && `plugins[${JSON.stringify(GATEWAY_PLUGIN)}]: ${found}`;
  },

  read(routing, objects) {
    const targets = targetsOf(routing, objects);
    return liveSplit(
      targets.flatMap(({ weighted, dialect }) =>
        weighted.map(({ rule }) => sharesOf(rule.backendRefs ?? [], dialect, routing.maxWeight)),
      ),
      targets.some(({ forHeaders }) => forHeaders.length > 0),
    );
  },

  write: (routing, objects, split) =>
    targetsOf(routing, objects, split).flatMap((target) => writeRoute(target, routing, split)),

  dismantle: (routing, objects) =>
    targetsOf(routing, objects).flatMap(({ ref, object, rules }) => {
      const { label } = settingsOrNone(routing);
      const isMarked = label && object.metadata.labels?.[label.key] === label.value;
      const present = rules.flatMap(({ backendRefs = [] }) => backendRefs.map(({ name }) => name));
      const metadata = {
        labels: isMarked ? { [label.key]: null } : undefined,
        annotations: experimentRecord(object, AT_REST, present),
      };
      return patch(ref.kind, object, { metadata }, { reason: `unmark ${ref.kind.kind} ${ref.name}` });
    }),

  settleSeconds: () => GATEWAY_SETTLE_SECONDS,
};
