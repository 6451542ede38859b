import { isDeepStrictEqual } from 'node:util';
import type { MatchRoute } from '../../router.ts';
import type { Destination, Route, RouteDestination } from './objects.ts';

/** A copy without empty strings and absent members, which mean "no condition" in a step. */
const stated = <T>(value: T): T =>
  JSON.parse(JSON.stringify(value, (_, member: unknown) => (member === '' ? undefined : member))) as T;

/** Requests that a mirror route matches are still served by `destinations`, at their present weights. */
export function matchRoute(wanted: MatchRoute, canary: Destination, destinations: RouteDestination[]): Route {
  const { name } = wanted;
  if ('header' in wanted) {
    const match = wanted.header.match?.map((each) => ({ headers: { [each.headerName]: each.headerValue } }));
    return stated({ name, match, route: [{ destination: canary, weight: 100 }] });
  }
  const { match, percentage = 100 } = wanted.mirror;
  return stated({
    name,
    match: match?.map(({ method, path, headers }) => ({ method, uri: path, headers })),
    route: destinations,
    mirror: canary,
    mirrorPercentage: { value: percentage },
  });
}

/** Whether two routes differ only in spelling: a host's long or short form, or a weight of 0 left out. */
export function sameRoute(one: Route, other: Route, namespace: string): boolean {
  const inFull = (destination?: Destination) =>
    destination && {
      ...destination,
      host: destination.host.includes('.')
        ? destination.host
        : `${destination.host}.${namespace}.svc.cluster.local`,
    };
  const spelled = (route: Route) => ({
    ...route,
    mirror: inFull(route.mirror),
    route: route.route?.map((each) => ({ weight: 0, ...each, destination: inFull(each.destination) })),
  });
  return isDeepStrictEqual(spelled(one), spelled(other));
}
