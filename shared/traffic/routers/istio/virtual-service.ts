import { isDeepStrictEqual } from 'node:util';
import { refTo } from '../../../kube/object.ts';
import type { Write } from '../../../plan/controller.ts';
import { patch } from '../../../plan/writes.ts';
import {
  AT_REST,
  type Dialect,
  missingSide,
  reweighted,
  type Shares,
  sharesOf,
  weightOf,
} from '../../backend-list.ts';
import { experimentRecord } from '../../experiment-record.ts';
import type { Routing, Split } from '../../router.ts';
import { weightChange } from '../../weight-change.ts';
import { matchRoutes, sameRoute, withoutRepeats } from './match-routes.ts';
import {
  istioKinds,
  protocols,
  type IstioRoute,
  type RouteDestination,
  type VirtualService,
} from './objects.ts';
import { isManaged, type Selection } from './selection.ts';

/** A VirtualService, and the routes in it that a Rollout weights. */
export interface IstioTarget extends Selection {
  object: VirtualService;
  dialect: Dialect<RouteDestination>;
}

export const canaryIn = (
  { dialect }: IstioTarget,
  { route = [] }: IstioRoute,
): RouteDestination | undefined => route.find((each) => dialect.roleOf(each) === 'canary');

export function missingDestination(
  { object, routes, dialect }: IstioTarget,
  routing: Routing,
): string | undefined {
  const rule = routing.config.istio?.destinationRule;
  for (const { protocol, route } of routes) {
    const side = missingSide(route.route ?? [], dialect);
    if (!side) continue;
    const wanted = rule ? `subset ${rule[`${side}SubsetName`]}` : `Service ${routing[`${side}Service`]}`;
    const name = route.name ?? object.spec?.[protocol]?.indexOf(route);
    return `has no destination for ${wanted} in ${protocol} route ${name}`;
  }
  return undefined;
}

export const managedRoutesOf = ({ object }: IstioTarget, routing: Routing): IstioRoute[] =>
  (object.spec?.http ?? []).filter((route) => isManaged(route, routing));

/** Mirror routes serve requests too, so their weights count. A sole destination gets all, whatever its weight. */
export function sharesByRoute(target: IstioTarget, routing: Routing): Shares[] {
  const { dialect } = target;
  const mirrors = managedRoutesOf(target, routing).filter(({ route = [] }) => !missingSide(route, dialect));
  return [...target.routes.map(({ route }) => route), ...mirrors].map(({ route = [] }) => {
    const destinations = route.length === 1 ? [{ ...route[0], weight: routing.maxWeight }] : route;
    return sharesOf(destinations, dialect, routing.maxWeight);
  });
}

export function writeVirtualService(target: IstioTarget, routing: Routing, split: Split): Write[] {
  const { object, dialect } = target;
  const weighted = new Map(
    target.routes.flatMap(({ route }): [IstioRoute, IstioRoute][] => {
      const destinations = route.route ?? [];
      if (missingSide(destinations, dialect)) return [];
      const total = routing.maxWeight - weightOf(destinations, dialect, 'other');
      return [[route, { ...route, route: reweighted(destinations, dialect, split, total) }]];
    }),
  );

  const spec = { ...object.spec };
  for (const protocol of protocols) {
    if (spec[protocol]) spec[protocol] = spec[protocol].map((route) => weighted.get(route) ?? route);
  }
  if (spec.http) spec.http = withManagedRoutes(spec.http, [...weighted.values()], target, routing, split);

  const present = protocols
    .flatMap((protocol) => spec[protocol] ?? [])
    .flatMap(({ route = [] }) => route)
    .flatMap(({ destination }) => [destination?.subset, destination?.host.split('.')[0]]);
  const annotations = experimentRecord(
    object,
    isDeepStrictEqual(spec, object.spec) ? AT_REST : split,
    present,
  );
  const ref = refTo(istioKinds.virtualService, object);
  const why = weightChange(routing, ref, split.canaryWeight);
  return patch(ref.kind, object, { metadata: { annotations }, spec }, why);
}

/** Each goes just before the route that it narrows, so that the user's earlier routes keep their requests. */
function withManagedRoutes(
  live: IstioRoute[],
  weighted: IstioRoute[],
  target: IstioTarget,
  routing: Routing,
  split: Split,
) {
  const isOurs = (route: IstioRoute) => isManaged(route, routing);
  const all = live
    .filter((route) => !isOurs(route))
    .flatMap((route) => {
      const canary = weighted.includes(route) && canaryIn(target, route);
      return [...(canary ? split.routes.flatMap((each) => matchRoutes(each, route, canary)) : []), route];
    });
  const wanted = withoutRepeats(all, isOurs);
  const { namespace = '' } = target.object.metadata;
  const holds =
    live.length === wanted.length &&
    wanted.every((route, index) => sameRoute(route, live[index] ?? {}, namespace));
  return holds ? live : wanted;
}
