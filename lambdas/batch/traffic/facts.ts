import type { Facts } from '../../../shared/traffic/settling.ts';
import { isReady } from '../estate.ts';
import { forkName, LANES } from './router.ts';
import { type BatchRoute, type CanarySite, endpointsOf, isRouted, podsOf, routesTo } from './site.ts';

/** What proxies must learn of a canary's lanes. The names are stored: a new one starts its wait again. */
export const fact = {
  /** A count of the fork's ready pods. */
  pods: ({ cluster }: CanarySite, fork: string) => `${cluster}/${fork} pods`,
  unrouted: ({ cluster }: CanarySite, fork: string) => `${cluster}/${fork} unrouted`,
  /** The route names the stable fork, and no longer the Service itself. */
  laned: ({ cluster }: CanarySite, service: string, { router, route }: BatchRoute) =>
    `${cluster}/${service} laned in ${router.kind.kind} ${route.metadata.name}`,
  /** The Service itself leads to no pod of the canary. */
  stableOnly: ({ cluster }: CanarySite, service: string) => `${cluster}/${service} stable only`,
};

export const factsOf = (site: CanarySite): Facts =>
  Object.fromEntries(
    site.forked.flatMap((service): [string, number][] => {
      const canaryPods = podsOf(site, service, 'canary').filter(isReady).length;
      const laned = routesTo(site, forkName(service, 'stable')).filter(
        ({ router, route }) => !router.backendsOf(route).includes(service),
      );
      return [
        ...LANES.flatMap((lane): [string, number][] => {
          const fork = forkName(service, lane);
          // An EndpointSlice may still list pods that have gone.
          const pods = Math.min(endpointsOf(site, fork), podsOf(site, fork, lane).filter(isReady).length);
          return [
            [fact.pods(site, fork), pods],
            [fact.unrouted(site, fork), Number(!isRouted(site, fork))],
          ];
        }),
        ...laned.map((route): [string, number] => [fact.laned(site, service, route), 1]),
        [
          fact.stableOnly(site, service),
          Number(canaryPods + endpointsOf(site, forkName(service, 'canary')) === 0),
        ],
      ];
    }),
  );
