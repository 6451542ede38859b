import { isDeepStrictEqual } from 'node:util';
import type { TrafficRouting } from '../../../api/argo/rollout.ts';
import type { Routing } from '../../router.ts';
import { type Protocol, protocols, type IstioRoute, type VirtualService } from './objects.ts';

export type VirtualServiceSettings = NonNullable<NonNullable<TrafficRouting['istio']>['virtualService']>;

export const isManaged = (route: IstioRoute, { config }: Routing): boolean =>
  config.managedRoutes?.some(({ name }) => name === route.name) ?? false;

/** One thing that the settings ask for, and the routes that answer to it. */
interface Request {
  description: string;
  matches: (route: IstioRoute) => boolean;
}

/** Whether the route's conditions name this port and no other. 0 stands for none. */
const hasPort = (route: IstioRoute, port = 0): boolean =>
  route.match?.length ? route.match.every((each) => (each.port ?? 0) === port) : port === 0;

const hasSniHosts = (route: IstioRoute, hosts: string[] = []): boolean =>
  isDeepStrictEqual(new Set(route.match?.flatMap((each) => each.sniHosts ?? [])), new Set(hosts));

const requestsOf = (settings: VirtualServiceSettings): Record<Protocol, Request[]> => ({
  http: (settings.routes ?? []).map((name) => ({
    description: `named ${name}`,
    matches: (route) => route.name === name,
  })),
  tls: (settings.tlsRoutes ?? []).map((wanted) => ({
    description: `that matches ${JSON.stringify(wanted)}`,
    matches: (route) => hasPort(route, wanted.port) && hasSniHosts(route, wanted.sniHosts),
  })),
  tcp: (settings.tcpRoutes ?? []).map((wanted) => ({
    description: `that matches ${JSON.stringify(wanted)}`,
    matches: (route) => hasPort(route, wanted.port),
  })),
});

const settingFor = { http: 'routes', tls: 'tlsRoutes', tcp: 'tcpRoutes' } as const;

export interface Selection {
  /** The routes to weight. Each is the object found in the VirtualService. */
  routes: { protocol: Protocol; route: IstioRoute }[];
  /** To follow the VirtualService's name. */
  problem?: string;
}

/**
 * Where the settings list no route of a protocol, they mean its only one. While it is not clear which they mean,
 * that is a problem, and those that still send traffic away from stable (`splits`) count too, so that a release can retreat.
 */
export function selectRoutes(
  { spec }: VirtualService,
  settings: VirtualServiceSettings,
  routing: Routing,
  splits: (route: IstioRoute) => boolean,
): Selection {
  const requests = requestsOf(settings);
  const routes: Selection['routes'] = [];
  const problems: string[] = [];
  // Argo passes over the settings for a protocol that the VirtualService lacks, and no traffic is missed by that.
  for (const protocol of protocols.filter((each) => spec?.[each]?.length)) {
    const candidates = (spec?.[protocol] ?? []).filter((route) => !isManaged(route, routing));
    const unmet = requests[protocol].find(({ matches }) => !candidates.some(matches));
    const isUnclear = requests[protocol].length === 0 && candidates.length > 1;
    if (unmet) problems.push(`has no ${protocol} route ${unmet.description}`);
    if (isUnclear)
      problems.push(`has ${candidates.length} ${protocol} routes, so ${settingFor[protocol]} must say which`);

    const isAskedFor = (route: IstioRoute) =>
      requests[protocol].length === 0 ? !isUnclear : requests[protocol].some(({ matches }) => matches(route));
    const chosen = candidates.filter((route) => isAskedFor(route) || ((unmet ?? isUnclear) && splits(route)));
    routes.push(...chosen.map((route) => ({ protocol, route })));
  }
  return { routes, problem: problems[0] ?? (routes.length === 0 ? 'has no route to weight' : undefined) };
}
