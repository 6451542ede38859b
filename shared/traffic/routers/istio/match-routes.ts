import { isDeepStrictEqual } from 'node:util';
import type { MatchRoute } from '../../router.ts';
import { narrowed, rewriteFor } from './narrowing.ts';
import type { Destination, IstioMatch, IstioRoute, RouteDestination } from './objects.ts';

/** A copy without empty strings and absent members, which mean "no condition" in a step. */
const stated = <T>(value: T): T =>
  JSON.parse(JSON.stringify(value, (_, member: unknown) => (member === '' ? undefined : member))) as T;

/** A request needs to meet any one of them. */
const conditionsOf = (wanted: MatchRoute): IstioMatch[] =>
  stated(
    'header' in wanted
      ? (wanted.header.match ?? []).map((each) => ({ headers: { [each.headerName]: each.headerValue } }))
      : (wanted.mirror.match ?? []).map(({ method, path, headers }) => ({ method, uri: path, headers })),
  );

/** The weighted route's matches, each with each of the step's, and the `rewrite.uri` that the pair needs. */
function pairsOf(wanted: MatchRoute, weighted: IstioRoute) {
  const owns = weighted.match?.length ? weighted.match : [{}];
  return owns.flatMap((own) =>
    conditionsOf(wanted).map((added) => {
      const match = narrowed(own, added);
      if (typeof match === 'string') return match;
      const rewrite = weighted.rewrite?.uri ? rewriteFor(weighted.rewrite.uri, own, match) : {};
      return typeof rewrite === 'string' ? rewrite : { match, uri: undefined, ...rewrite };
    }),
  );
}

/** Requests that a mirror route matches are still served at the present weights, and still go to other mirrors. */
function mirroring(weighted: IstioRoute, destination: Destination | undefined, value: number): IstioRoute {
  const { mirror, mirrors = [], mirrorPercentage, mirrorPercent, ...rest } = weighted;
  const percentage = mirrorPercentage ?? (mirrorPercent === undefined ? undefined : { value: mirrorPercent });
  const others = mirror ? [{ destination: mirror, ...(percentage && { percentage }) }] : mirrors;
  // Istio refuses a route that has both forms, and old versions know only the first.
  return others.length === 0
    ? { ...rest, mirror: destination, mirrorPercentage: { value } }
    : { ...rest, mirrors: [...others, { destination, percentage: { value } }] };
}

/** The weighted route, narrowed to the step's requests. It takes several only if their rewrites differ. */
export function matchRoutes(
  wanted: MatchRoute,
  weighted: IstioRoute,
  canary: RouteDestination,
): IstioRoute[] {
  const base =
    'header' in wanted
      ? { ...weighted, route: [{ ...canary, weight: 100 }] }
      : mirroring(weighted, canary.destination, wanted.mirror.percentage ?? 100);
  const routes: IstioRoute[] = [];
  for (const pair of pairsOf(wanted, weighted)) {
    if (typeof pair === 'string') continue;
    const last = routes.at(-1);
    if (last && (pair.uri === undefined || last.rewrite?.uri === pair.uri)) last.match?.push(pair.match);
    else {
      const rewrite = pair.uri !== undefined && { rewrite: { ...base.rewrite, uri: pair.uri } };
      routes.push({ ...base, name: wanted.name, match: [pair.match], ...rewrite });
    }
  }
  return routes;
}

/** Drops each match of ours that an earlier route of the same step has already. Istio would warn that it is not used. */
export const withoutRepeats = (routes: IstioRoute[], isOurs: (route: IstioRoute) => boolean): IstioRoute[] =>
  routes.flatMap((route, index) => {
    if (!isOurs(route)) return [route];
    const earlier = routes
      .slice(0, index)
      .flatMap(({ name, match = [] }) => (name === route.name ? match : []));
    const match = route.match?.filter((each) => !earlier.some((other) => isDeepStrictEqual(other, each)));
    return match?.length ? [{ ...route, match }] : [];
  });

/** Why the step's route could not be made from these weighted routes. */
export function matchRouteProblem(wanted: MatchRoute, weighted: IstioRoute[]): string | undefined {
  const pairs = weighted.flatMap((route) => pairsOf(wanted, route));
  if (pairs.includes('inexpressible')) {
    return `route ${wanted.name} cannot be combined with a weighted route: one has a regex for a path, method or header that the other also tests or rewrites`;
  }
  if (pairs.some((pair) => pair !== 'nothing')) return undefined;
  return `route ${wanted.name} matches no request that a weighted route takes`;
}

/** Whether two routes differ only in spelling: a host's long or short form, or a weight of 0 left out. */
export function sameRoute(one: IstioRoute, other: IstioRoute, namespace: string): boolean {
  const inFull = (destination?: Destination) =>
    destination && {
      ...destination,
      host: destination.host.includes('.')
        ? destination.host
        : `${destination.host}.${namespace}.svc.cluster.local`,
    };
  const spelled = (route: IstioRoute) => ({
    ...route,
    mirror: inFull(route.mirror),
    route: route.route?.map((each) => ({ weight: 0, ...each, destination: inFull(each.destination) })),
  });
  return isDeepStrictEqual(spelled(one), spelled(other));
}
