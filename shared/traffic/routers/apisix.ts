import type { SetHeaderRoute } from '../../api/argo/rollout.ts';
import { namespacedKind } from '../../kube/kinds.ts';
import { lookup, type ObjectSet } from '../../kube/object-set.ts';
import { isControlledBy, type KubeObject, type Ref } from '../../kube/object.ts';
import { patch } from '../../plan/writes.ts';
import {
  AT_REST,
  type Dialect,
  liveSplit,
  missingService,
  missingSide,
  reweighted,
  roleByService,
  sharesOf,
} from '../backend-list.ts';
import type { Router, Routing } from '../router.ts';
import { stepsOf } from '../steps.ts';
import { weightChange } from '../weight-change.ts';
import { keepCompanion } from './companion.ts';

export const apisixRouteKind = namespacedKind('apisix.apache.org/v2', 'ApisixRoute');

interface Backend {
  serviceName?: string;
  weight?: number;
}

interface Rule {
  name?: string;
  priority?: number;
  match?: { exprs?: object[] };
  backends?: Backend[];
}

interface ApisixRoute extends KubeObject {
  spec?: { http?: Rule[] };
}

const dialectOf = (routing: Routing): Dialect<Backend> => ({
  roleOf: ({ serviceName }) => roleByService(serviceName, routing),
  defaultWeight: 100,
});

/** Weights the backends of an ApisixRoute's rules. A header route is another ApisixRoute, which outranks it. */
export const apisix: Router = {
  objects: (routing) =>
    [routeName(routing), ...managedNames(routing)].filter(Boolean).map((name) => refOf(routing, name)),

  problem(routing, objects) {
    const name = routeName(routing);
    if (!name) return 'apisix.route.name: required';
    if (missingService(routing)) return `apisix: ${missingService(routing)}`;
    const route = routeIn(routing, objects, name);
    if (!route) return `apisix.route.name: ApisixRoute ${name} does not exist`;
    for (const ruleName of ruleNames(routing)) {
      const rule = route.spec?.http?.find((each) => each.name === ruleName);
      if (!rule) return `apisix.route.rules: ApisixRoute ${name} has no HTTP rule named ${ruleName}`;
      const side = missingSide(rule.backends ?? [], dialectOf(routing));
      if (side) return `apisix.route.rules: rule ${ruleName} has no backend for ${routing[`${side}Service`]}`;
    }
    const unusable = stepsOf(routing)
      .flatMap(({ setHeaderRoute }) => setHeaderRoute?.name ?? [])
      .find((each) => !managedNames(routing).includes(each));
    if (unusable !== undefined) {
      return `managedRoutes: ${JSON.stringify(unusable)} cannot name a new ApisixRoute: use a-z, 0-9, "-" and "."`;
    }
    const taken = headerRoutes(routing, objects).find((each) => !isControlledBy(each, routing.owner.object));
    return taken && `managedRoutes: ApisixRoute ${taken.metadata.name} does not belong to this Rollout`;
  },

  read(routing, objects) {
    const rules = rulesOf(routing, routeIn(routing, objects, routeName(routing)));
    const shares = rules.map(({ backends = [] }) =>
      sharesOf(backends, dialectOf(routing), routing.maxWeight),
    );
    const reachesCanary = ({ spec }: ApisixRoute) =>
      spec?.http?.some(({ backends = [] }) => backends.some(isCanary(routing)));
    return liveSplit(shares, headerRoutes(routing, objects).some(reachesCanary));
  },

  write(routing, objects, split) {
    const route = routeIn(routing, objects, routeName(routing));
    const ours = splittingRules(routing, route);
    const http = route?.spec?.http?.map((rule) => {
      if (!ours.includes(rule)) return rule;
      return {
        ...rule,
        backends: reweighted(rule.backends ?? [], dialectOf(routing), split, routing.maxWeight),
      };
    });
    const why = weightChange(routing, refOf(routing, routeName(routing)), split.canaryWeight);

    const headerWrites = managedNames(routing).flatMap((name) => {
      const wanted = split.routes.find((each) => each.name === name);
      return keepCompanion(routing, routeIn(routing, objects, name), {
        kind: apisixRouteKind,
        name,
        wanted:
          route && wanted && 'header' in wanted ? headerRoute(routing, route, wanted.header) : undefined,
        purpose: 'a header route',
        reasons: { create: 'UpdatedApisixRoute', update: 'UpdatedApisixRoute' },
      });
    });
    return [...headerWrites, ...(route ? patch(apisixRouteKind, route, { spec: { http } }, why) : [])];
  },

  dismantle: (routing, objects) => apisix.write(routing, objects, AT_REST),

  // Its controller syncs on each change, and promises no time.
  settleSeconds: () => 10,
};

const routeName = ({ config }: Routing) => config.apisix?.route?.name ?? '';

const OBJECT_NAME = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

/** Those that an ApisixRoute of ours could have. */
const managedNames = (routing: Routing) =>
  [...new Set(routing.config.managedRoutes?.map(({ name }) => name))].filter(
    (name) => OBJECT_NAME.test(name) && name !== routeName(routing),
  );

const isCanary =
  ({ canaryService }: Routing) =>
  (backend: Backend) =>
    backend.serviceName === canaryService;

/** With none listed, the rule that is named after the route. */
function ruleNames(routing: Routing): string[] {
  const listed = routing.config.apisix?.route?.rules ?? [];
  return listed.length > 0 ? listed : [routeName(routing)];
}

const refOf = ({ namespace }: Routing, name: string): Ref => ({ kind: apisixRouteKind, namespace, name });

const routeIn = (routing: Routing, objects: ObjectSet, name: string) =>
  lookup<ApisixRoute>(objects, refOf(routing, name));

const headerRoutes = (routing: Routing, objects: ObjectSet) =>
  managedNames(routing).flatMap((name) => routeIn(routing, objects, name) ?? []);

const rulesOf = (routing: Routing, route: ApisixRoute | undefined) =>
  (route?.spec?.http ?? []).filter(({ name = '' }) => ruleNames(routing).includes(name));

const splittingRules = (routing: Routing, route: ApisixRoute | undefined) =>
  rulesOf(routing, route).filter(({ backends = [] }) => !missingSide(backends, dialectOf(routing)));

/** Only our rules are copied, and each keeps its own conditions, so it takes no request that they would not. */
function headerRoute(routing: Routing, route: ApisixRoute, header: SetHeaderRoute) {
  const http = splittingRules(routing, route).map((rule) => ({
    ...rule,
    priority: (rule.priority ?? 0) + 1,
    match: { ...rule.match, exprs: [...(rule.match?.exprs ?? []), ...expressionsFor(header)] },
    backends: rule.backends?.filter(isCanary(routing)).map((backend) => ({ ...backend, weight: 100 })),
    // They would share the requests with the canary.
    upstreams: undefined,
  }));
  return http.length > 0 ? { spec: { ...route.spec, http, stream: undefined } } : undefined;
}

const expressionsFor = ({ match = [] }: SetHeaderRoute) =>
  match.flatMap(({ headerName: name, headerValue: { exact, regex, prefix } }) =>
    [
      { op: 'Equal', value: exact },
      { op: 'RegexMatch', value: regex },
      { op: 'RegexMatch', value: prefix && `^${prefix.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}.*` },
    ]
      .filter(({ value }) => value)
      .map((test) => ({ subject: { scope: 'Header', name }, ...test })),
  );
