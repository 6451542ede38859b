import { isDeepStrictEqual } from 'node:util';
import { refTo } from '../../../kube/object.ts';
import type { Write } from '../../../runtime/controller.ts';
import { patch } from '../../../runtime/writes.ts';
import {
  type Dialect,
  missingSide,
  reweighted,
  roleByService,
  type Shares,
  sharesOf,
  weightOf,
} from '../../backend-list.ts';
import { experimentRecord, experimentServices } from '../../experiment-record.ts';
import type { Routing, Split } from '../../router.ts';
import { weightChange } from '../../weight-change.ts';
import { matchRoute, sameRoute } from './match-routes.ts';
import { istioKinds, protocols, type Route, type RouteDestination, type VirtualService } from './objects.ts';
import { isManaged, type Selection } from './selection.ts';

/** A VirtualService, and the routes in it that a Rollout weights. */
export interface Target extends Selection {
  object: VirtualService;
}

/** The Service that a host names, unless the host spells out another namespace. */
function serviceOf({ destination }: RouteDestination, routing: Routing): string | undefined {
  const [name, namespace, zone] = destination?.host.split('.') ?? [];
  return zone === 'svc' && namespace !== routing.namespace ? undefined : name;
}

function dialectOf(object: VirtualService, routing: Routing, split?: Split): Dialect<RouteDestination> {
  const experiments = experimentServices(object, routing, split);
  const rule = routing.config.istio?.destinationRule;
  if (!rule) {
    return {
      defaultWeight: 0,
      roleOf: (each) => roleByService(serviceOf(each, routing), routing, experiments),
      // No port: an experiment's Service has the container's ports, which the canary Service may renumber.
      experimentBeside: ({ destination }, service) => ({
        destination: { host: [service, ...(destination?.host.split('.').slice(1) ?? [])].join('.') },
      }),
    };
  }
  return {
    defaultWeight: 0,
    roleOf(each) {
      const subset = each.destination?.subset;
      if (subset === rule.stableSubsetName) return 'stable';
      if (subset === rule.canarySubsetName) return 'canary';
      // Argo routes to an experiment by its Service, even when it splits by subset.
      const name = subset ?? serviceOf(each, routing);
      return name !== undefined && experiments.includes(name) ? { experiment: name } : 'other';
    },
    experimentBeside: ({ destination }, subset) => ({
      destination: destination && { ...destination, subset },
    }),
  };
}

export function missingDestination({ object, routes }: Target, routing: Routing): string | undefined {
  const rule = routing.config.istio?.destinationRule;
  for (const { protocol, route } of routes) {
    const side = missingSide(route.route ?? [], dialectOf(object, routing));
    if (!side) continue;
    const wanted = rule ? `subset ${rule[`${side}SubsetName`]}` : `Service ${routing[`${side}Service`]}`;
    const name = route.name ?? object.spec?.[protocol]?.indexOf(route);
    return `has no destination for ${wanted} in ${protocol} route ${name}`;
  }
  return undefined;
}

export const managedRoutesOf = ({ object }: Target, routing: Routing): Route[] =>
  (object.spec?.http ?? []).filter((route) => isManaged(route, routing));

/** Mirror routes serve requests too, so their weights count. */
export function sharesByRoute(target: Target, routing: Routing): Shares[] {
  const mirrors = managedRoutesOf(target, routing).filter(({ mirror }) => mirror);
  const dialect = dialectOf(target.object, routing);
  return [...target.routes.map(({ route }) => route), ...mirrors].map(({ route = [] }) =>
    sharesOf(route, dialect, routing.maxWeight),
  );
}

export function writeVirtualService(target: Target, routing: Routing, split: Split): Write[] {
  const { object } = target;
  const dialect = dialectOf(object, routing, split);
  const weighted = new Map(
    target.routes.map(({ route }): [Route, Route] => {
      const destinations = route.route ?? [];
      const total = routing.maxWeight - weightOf(destinations, dialect, 'other');
      return [route, { ...route, route: reweighted(destinations, dialect, split, total) }];
    }),
  );

  const spec = { ...object.spec };
  for (const protocol of protocols) {
    if (spec[protocol]) spec[protocol] = spec[protocol].map((route) => weighted.get(route) ?? route);
  }
  const http = target.routes.flatMap(
    ({ protocol, route }) => (protocol === 'http' && weighted.get(route)) || [],
  );
  const destinations = http[0]?.route ?? [];
  const canary = destinations.find((each) => dialect.roleOf(each) === 'canary')?.destination;
  if (spec.http) {
    const wanted = canary ? split.routes.map((route) => matchRoute(route, canary, destinations)) : [];
    spec.http = withManagedRoutes(spec.http, { wanted, before: http }, object, routing);
  }
  if (isDeepStrictEqual(spec, object.spec)) return [];

  const present = protocols
    .flatMap((protocol) => spec[protocol] ?? [])
    .flatMap(({ route = [] }) => route)
    .flatMap(({ destination }) => [destination?.subset, destination?.host.split('.')[0]]);
  const changes = { metadata: { annotations: experimentRecord(object, split, present) }, spec };
  const ref = refTo(istioKinds.virtualService, object);
  return patch(ref.kind, object, changes, weightChange(routing, ref, split.canaryWeight));
}

/**
 * Puts the wanted routes first. Once they are ahead of the weighted ones they stay where they are, so that two
 * Rollouts that share a VirtualService do not keep swapping places.
 */
function withManagedRoutes(
  routes: Route[],
  { wanted, before }: { wanted: Route[]; before: Route[] },
  { metadata }: VirtualService,
  routing: Routing,
): Route[] {
  const managed = (route: Route) => isManaged(route, routing);
  const live = routes.filter(managed);
  const settled =
    routes.findLastIndex(managed) < routes.findIndex((route) => before.includes(route)) &&
    live.length === wanted.length &&
    wanted.every((route, index) => sameRoute(route, live[index] ?? {}, metadata.namespace ?? ''));
  return settled ? routes : [...wanted, ...routes.filter((route) => !managed(route))];
}
