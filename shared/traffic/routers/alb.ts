import { isDeepStrictEqual } from 'node:util';
import { kinds } from '../../kube/kinds.ts';
import { lookup, type ObjectSet } from '../../kube/object-set.ts';
import type { Write } from '../../runtime/controller.ts';
import { eventAbout, patch } from '../../runtime/writes.ts';
import { missingService } from '../backend-list.ts';
import type { Router, Routing, Split } from '../router.ts';
import {
  actionKey,
  actionOf,
  conditionsKey,
  DEFAULT_PREFIX,
  type Forward,
  forwardAction,
  headerConditions,
  headerRoutesIn,
  mapPaths,
  readForward,
  USE_ANNOTATION,
  withoutActions,
} from './alb-actions.ts';
import { changeClaims, CLAIMS, claimsOn, keysClaimedBy, parseJson } from './alb-claims.ts';
import { type Ingress, ingressNames, ingressRef, type IngressRule, pathsOf } from './ingress.ts';

const MAX_STICKY_SECONDS = 7 * 24 * 60 * 60;

/** Weights a forward action in the annotations of each Ingress, for the AWS Load Balancer Controller to apply. */
export const alb: Router = {
  objects: (routing) => albIngresses(routing).map((name) => ingressRef(routing.namespace, name)),

  problem(routing, objects) {
    const field = routing.config.alb?.ingress ? 'alb.ingress' : 'alb.ingresses';
    const each = albIngresses(routing).map((name) => {
      const ingress = lookup<Ingress>(objects, ingressRef(routing.namespace, name));
      const problem = ingress ? ingressProblem(routing, ingress) : 'does not exist';
      return problem && `${field}: Ingress ${name} ${problem}`;
    });
    return settingsProblem(routing) ?? each.find(Boolean);
  },

  read(routing, objects) {
    const { stableService, canaryService } = routing;
    const { prefix, root } = namesOf(routing);
    const ingresses = ingressesIn(routing, objects);
    const shares = (counts: (service: string) => boolean) =>
      ingresses.map(({ metadata }) => {
        const { targets } = readForward(metadata.annotations?.[actionKey(prefix, root)]);
        const counted = targets.filter(({ service }) => service !== undefined && counts(service));
        return (totalOf(counted) * routing.maxWeight) / (totalOf(targets) || 1);
      });
    return {
      canaryWeights: shares((service) => service === canaryService),
      experimentWeight: Math.max(...shares((name) => ![root, stableService, canaryService].includes(name))),
      hasMatchRoutes: ingresses.some((ingress) =>
        routeNames(routing, ingress).some((name) => pathsOf(ingress).some((path) => actionOf(path) === name)),
      ),
    };
  },

  write: (routing, objects, split) =>
    ingressesIn(routing, objects).flatMap((ingress) => writeIngress(routing, ingress, split)),

  dismantle: () => [],

  settleSeconds: () => 30,
};

export const albIngresses = ({ config }: Routing): string[] =>
  ingressNames(config.alb?.ingress, config.alb?.ingresses);

/** Every annotation that these settings may have us write. */
export function albKeys(routing: Routing): string[] {
  const { prefix, root, managed } = namesOf(routing);
  return [actionKey(prefix, root), ...managed.flatMap((name) => routeKeys(prefix, name))];
}

const namesOf = ({ config, stableService }: Routing) => ({
  prefix: config.alb?.annotationPrefix || DEFAULT_PREFIX,
  /** The action that carries the weights. */
  root: config.alb?.rootService || stableService || '',
  managed: (config.managedRoutes ?? []).map(({ name }) => name),
});

const routeKeys = (prefix: string, name: string) => [actionKey(prefix, name), conditionsKey(prefix, name)];

/** Includes routes that we added and that `managedRoutes` has since dropped. */
const routeNames = (routing: Routing, { metadata }: Ingress): string[] => [
  ...namesOf(routing).managed,
  ...headerRoutesIn(keysClaimedBy(metadata, routing.owner.object.metadata.name)),
];

const ingressesIn = (routing: Routing, objects: ObjectSet): Ingress[] =>
  alb.objects(routing).flatMap((ref) => lookup<Ingress>(objects, ref) ?? []);

const totalOf = (targets: { weight: number }[]) => targets.reduce((sum, { weight }) => sum + weight, 0);

function settingsProblem(routing: Routing): string | undefined {
  const { ingress, ingresses, servicePort = 0, stickinessConfig } = routing.config.alb ?? {};
  const { root, managed } = namesOf(routing);
  if (albIngresses(routing).length === 0 || (ingress && ingresses?.length)) {
    return 'alb: set either ingress or ingresses';
  }
  if (missingService(routing)) return `alb: ${missingService(routing)}`;
  if (servicePort < 1 || servicePort > 65535) {
    return `alb.servicePort: must be from 1 to 65535, not ${servicePort}`;
  }
  const seconds = stickinessConfig?.enabled ? stickinessConfig.durationSeconds : 1;
  if (seconds < 1 || seconds > MAX_STICKY_SECONDS) {
    return `alb.stickinessConfig.durationSeconds: must be from 1 to ${MAX_STICKY_SECONDS}, not ${seconds}`;
  }
  if (managed.includes(root)) return `managedRoutes: ${root} is the name of the ALB action that is weighted`;
  return undefined;
}

function ingressProblem(routing: Routing, ingress: Ingress): string | undefined {
  const { root } = namesOf(routing);
  if (!pathsOf(ingress).some((path) => actionOf(path) === root)) {
    return `has no rule whose backend is ${root} with the port name ${USE_ANNOTATION}`;
  }
  const claims = claimsOn(ingress.metadata);
  if (!claims) return `has an annotation ${CLAIMS} that is not a JSON object of lists`;
  const keys = albKeys(routing);
  const rival = claims.find(
    ({ rollout, key }) => keys.includes(key) && rollout !== routing.owner.object.metadata.name,
  );
  return rival && `has its annotation ${rival.key} managed by Rollout ${rival.rollout}`;
}

/** One patch, since a path whose action is missing answers every request with 503. */
function writeIngress(routing: Routing, ingress: Ingress, split: Split): Write[] {
  const { metadata, spec } = ingress;
  const { owner } = routing;
  const { prefix, root } = namesOf(routing);
  const wanted = annotationsFor(routing, ingress, split);
  const known = routeNames(routing, ingress);
  const drop = known.flatMap((name) => routeKeys(prefix, name)).filter((key) => !wanted.has(key));
  const differing = [...wanted].filter(
    ([key, json]) => !isDeepStrictEqual(parseJson(metadata.annotations?.[key]), parseJson(json)),
  );
  const annotations = {
    ...Object.fromEntries([...differing, ...drop.map((key) => [key, null] as const)]),
    ...changeClaims(metadata, owner.object.metadata.name, { add: [...wanted.keys()], drop }),
  };
  const routes = headerRoutesIn([...wanted.keys()]);
  const rules = rulesFor(spec.rules ?? [], { root, known, routes });

  const withRoutes = routes.length > 0 ? ` and header routes ${routes.join(', ')}` : '';
  const reason = `give Ingress ${metadata.name} a canary weight of ${split.canaryWeight}${withRoutes}`;
  const message = `Gave Ingress ${metadata.name} a canary weight of ${split.canaryWeight}${withRoutes}`;
  const events = [eventAbout(owner.kind, owner.object, { reason: 'PatchingALBIngress', message })];
  return patch(kinds.ingress, ingress, { metadata: { annotations }, spec: { rules } }, { reason, events });
}

function annotationsFor(routing: Routing, { metadata }: Ingress, split: Split): Map<string, string> {
  const { servicePort, stickinessConfig } = routing.config.alb ?? {};
  const { prefix, root } = namesOf(routing);
  const forward = (...targets: Forward['targets']) =>
    forwardAction({
      targets: targets.map((target) => ({ ...target, port: String(servicePort) })),
      stickySeconds: stickinessConfig?.enabled ? stickinessConfig.durationSeconds : undefined,
    });
  const canary = { service: routing.canaryService, weight: split.canaryWeight };
  const stable = { service: routing.stableService, weight: 100 - totalOf([canary, ...split.experiments]) };
  const wanted = new Map([[actionKey(prefix, root), forward(canary, ...split.experiments, stable)]]);

  // A header must not be a way round the root's own conditions, such as a list of source addresses.
  const inherited = [parseJson(metadata.annotations?.[conditionsKey(prefix, root)]) ?? []].flat();
  for (const route of split.routes) {
    if (!('header' in route)) continue;
    const conditions = [...headerConditions(route.header), ...inherited];
    wanted.set(actionKey(prefix, route.name), forward({ ...canary, weight: 100 }));
    wanted.set(conditionsKey(prefix, route.name), JSON.stringify(conditions));
  }
  return wanted;
}

/**
 * Puts a twin for each route just before each of the root's paths. Argo puts `/*` first in every rule instead,
 * which takes other backends' requests and loses to any Prefix or Exact path. That is kept where it is found.
 */
function rulesFor(rules: IngressRule[], names: { root: string; known: string[]; routes: string[] }) {
  const others = withoutActions(rules, [...names.known, ...names.routes]);
  const backends = names.routes.map((name) => ({ service: { name, port: { name: USE_ANNOTATION } } }));
  const catchAlls = backends.map((backend) => ({ path: '/*', pathType: 'ImplementationSpecific', backend }));
  const asArgoWrites = mapPaths(others, (paths) => [...catchAlls, ...paths]);
  if (isDeepStrictEqual(rules, asArgoWrites)) return rules;
  return mapPaths(others, (paths) =>
    paths.flatMap((path) =>
      actionOf(path) === names.root ? [...backends.map((backend) => ({ ...path, backend })), path] : [path],
    ),
  );
}
