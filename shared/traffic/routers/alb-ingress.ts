import { isDeepStrictEqual } from 'node:util';
import { kinds } from '../../kube/kinds.ts';
import type { ObjectSet } from '../../kube/object-set.ts';
import type { Write } from '../../plan/controller.ts';
import { eventAbout, patch } from '../../plan/writes.ts';
import { experimentPort, portsOfService } from '../experiment-port.ts';
import type { Routing, Split } from '../router.ts';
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
  nameIn,
  readForward,
  routeKeys,
  transformsKey,
  USE_ANNOTATION,
  withoutActions,
} from './alb-actions.ts';
import { changeClaims, claimsOn, keysClaimedBy, parseJson } from './alb-claims.ts';
import { headerRouteFault, MAX_TARGET_GROUPS } from './alb-limits.ts';
import type { Ingress, IngressRule } from './ingress.ts';

// What one Ingress should say. Whatever the load balancer would refuse is left out, and `problem` names it.

export const MAX_STICKY_SECONDS = 7 * 24 * 60 * 60;

export const namesOf = ({ config, stableService }: Routing) => ({
  prefix: config.alb?.annotationPrefix || DEFAULT_PREFIX,
  /** The action that carries the weights. */
  root: config.alb?.rootService || stableService || '',
  managed: (config.managedRoutes ?? []).map(({ name }) => name),
});

/** The weighted action, as a header route needs it. */
export function rootOf(routing: Routing, { metadata }: Ingress) {
  const { prefix, root: name } = namesOf(routing);
  const { annotations = {} } = metadata;
  return {
    name,
    forward: readForward(annotations[actionKey(prefix, name)]),
    conditions: annotations[conditionsKey(prefix, name)],
    transforms: annotations[transformsKey(prefix, name)],
  };
}

export const rivalClaims = ({ owner }: Routing, { metadata }: Ingress) =>
  (claimsOn(metadata) ?? []).filter(({ rollout }) => rollout !== owner.object.metadata.name);

/** Includes routes that we added and that `managedRoutes` has since dropped. */
export function routeNames(routing: Routing, ingress: Ingress): string[] {
  const { root, managed } = namesOf(routing);
  const theirs = rivalClaims(routing, ingress).map(({ key }) => nameIn(key));
  const claimed = headerRoutesIn(keysClaimedBy(ingress.metadata, routing.owner.object.metadata.name));
  return [...managed, ...claimed].filter((name) => name !== root && !theirs.includes(name));
}

/** False only if the Service is known to lack it. */
export function hasPort(routing: Routing, objects: ObjectSet, service: string | undefined, port: number) {
  const ports = portsOfService(routing, objects, service);
  return port >= 1 && port <= 65535 && (ports.length === 0 || ports.some((each) => each.port === port));
}

/** One patch, since a path whose action is missing answers every request with 503. */
export function writeIngress(routing: Routing, objects: ObjectSet, ingress: Ingress, split: Split): Write[] {
  const { metadata, spec } = ingress;
  const { owner } = routing;
  const { prefix, root } = namesOf(routing);
  const wanted = annotationsFor(routing, objects, ingress, split);
  if (!wanted) return [];
  const known = routeNames(routing, ingress);
  const claimed = keysClaimedBy(metadata, owner.object.metadata.name);
  // Argo writes no transforms, so a user may have given a route some by hand.
  const drop = known
    .flatMap((name) => routeKeys(prefix, name))
    .filter(
      (key) => !wanted.has(key) && (key !== transformsKey(prefix, nameIn(key)) || claimed.includes(key)),
    );
  const differing = [...wanted].filter(
    ([key, json]) =>
      !metadata.annotations?.[key] ||
      !isDeepStrictEqual(parseJson(metadata.annotations[key]), parseJson(json)),
  );
  const annotations = {
    ...Object.fromEntries([...differing, ...drop.map((key) => [key, null] as const)]),
    ...(claimsOn(metadata) &&
      changeClaims(metadata, owner.object.metadata.name, { add: [...wanted.keys()], drop })),
  };
  const routes = headerRoutesIn([...wanted.keys()]);
  const rules = spec.rules && rulesFor(spec.rules, { root, known, routes });

  const withRoutes = routes.length > 0 ? ` and header routes ${routes.join(', ')}` : '';
  const reason = `give Ingress ${metadata.name} a canary weight of ${split.canaryWeight}${withRoutes}`;
  const message = `Gave Ingress ${metadata.name} a canary weight of ${split.canaryWeight}${withRoutes}`;
  const events = [eventAbout(owner.kind, owner.object, { reason: 'PatchingALBIngress', message })];
  return patch(kinds.ingress, ingress, { metadata: { annotations }, spec: { rules } }, { reason, events });
}

/** Where a setting is unusable, the live action's stands in. Absent if there is none to go by. */
function annotationsFor(routing: Routing, objects: ObjectSet, ingress: Ingress, split: Split) {
  const { servicePort = 0, stickinessConfig } = routing.config.alb ?? {};
  const { prefix } = namesOf(routing);
  const root = rootOf(routing, ingress);
  const side = (service: string | undefined) => ({
    service,
    port: hasPort(routing, objects, service, servicePort)
      ? String(servicePort)
      : root.forward.targets.find((each) => each.service === service)?.port,
  });
  const [canary, stable] = [side(routing.canaryService), side(routing.stableService)];
  if (!canary.service || !canary.port || !stable.service || !stable.port) return undefined;

  const asked = stickinessConfig?.enabled ? stickinessConfig.durationSeconds : undefined;
  const isUnusable = asked !== undefined && (asked < 1 || asked > MAX_STICKY_SECONDS);
  const stickySeconds = isUnusable ? root.forward.stickySeconds : asked;
  const forward = (...targets: Forward['targets']) => forwardAction({ targets, stickySeconds });

  // One with weight 0 is listed too: only then does it get a target group, whose targets can turn healthy.
  const experiments = split.experiments
    .flatMap(({ service, weight, template }) => {
      const port = experimentPort(routing, objects, Number(canary.port), template);
      return port ? [{ service, weight, port: String(port) }] : [];
    })
    .slice(0, MAX_TARGET_GROUPS - 2);
  const rest = experiments.reduce((left, { weight }) => left - weight, 100 - split.canaryWeight);
  const weighted = [
    { ...canary, weight: split.canaryWeight },
    ...experiments,
    { ...stable, weight: Math.max(0, rest) },
  ];
  const wanted = new Map([[actionKey(prefix, root.name), forward(...weighted)]]);

  // A header must not be a way round the root's own conditions, such as a list of source addresses.
  const inherited = [parseJson(root.conditions) ?? []].flat();
  for (const { name, ...route } of split.routes) {
    if (!('header' in route) || !routeNames(routing, ingress).includes(name)) continue;
    if (headerRouteFault(ingress, root, name, route.header)) continue;
    wanted.set(actionKey(prefix, name), forward({ ...canary, weight: 100 }));
    wanted.set(
      conditionsKey(prefix, name),
      JSON.stringify([...headerConditions(route.header), ...inherited]),
    );
    if (root.transforms) wanted.set(transformsKey(prefix, name), root.transforms);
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
