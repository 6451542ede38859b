import { kinds } from '../../../shared/kube/kinds.ts';
import { istioKinds } from '../../../shared/traffic/routers/istio/objects.ts';
import type { Store } from '../model/store.ts';
import { ALB_ACTIONS, HASH, named, trafficSplit } from './manifests.ts';

// Where requests go, worked out from the objects as a proxy would and without the routers' code.

/** Stands for the pods of every version, which a selector without a hash picks. */
export const UNPINNED = 'unpinned';

export type ProxyName = 'kube-proxy' | 'istio' | 'alb' | 'smi';

/** A route as its router's object has it. */
export interface Rule {
  name: string;
  /** A header route, which carries a few chosen requests. */
  isMatch: boolean;
  /** By the name of a Service, or by `subset NAME`. Some are zero. */
  weights: Record<string, number>;
}

/** The pod hash that each Service and subset selects. */
export type Selectors = Record<string, string>;

export interface Route extends Rule {
  proxy: ProxyName;
  selectors: Selectors;
  /** Percent by pod hash. None is zero. */
  shares: Map<string, number>;
}

type Objects = Pick<Store, 'get'>;

export const selectedBy = (store: Objects, service: string): string =>
  store.get(named(kinds.service, service))?.spec.selector[HASH] ?? UNPINNED;

function selectorOf(store: Objects, backend: string): string {
  const subsets = store.get(named(istioKinds.destinationRule))?.spec.subsets;
  const subset = subsets?.find(({ name }: any) => `subset ${name}` === backend);
  return subset ? (subset.labels[HASH] ?? UNPINNED) : selectedBy(store, backend);
}

export const selectorsOf = (store: Objects, backends: string[]): Selectors =>
  Object.fromEntries(backends.map((backend) => [backend, selectorOf(store, backend)]));

export function proxiesOf({ canary }: any): ProxyName[] {
  const routing = canary?.trafficRouting;
  return routing ? (['istio', 'alb', 'smi'] as const).filter((name) => routing[name]) : ['kube-proxy'];
}

const rule = (name: string, isMatch: boolean, weights: [string, number][]): Rule => ({
  name,
  isMatch,
  weights: Object.fromEntries(weights),
});

/** The routes of one proxy that carry a strategy's production requests. */
export function rulesOf(store: Objects, proxy: ProxyName, { canary, blueGreen }: any): Rule[] {
  if (proxy === 'istio') {
    return (store.get(named(istioKinds.virtualService))?.spec.http ?? []).map(({ name, match, route }: any) =>
      rule(
        `Istio route ${name}`,
        Boolean(match),
        route.map(({ destination: { host, subset }, weight }: any) => [
          subset ? `subset ${subset}` : host,
          weight ?? 0,
        ]),
      ),
    );
  }
  if (proxy === 'alb') {
    const ingress = store.get(named(kinds.ingress));
    return (ingress?.spec.rules[0].http.paths ?? []).map(({ backend: { service } }: any) => {
      const { ForwardConfig } = JSON.parse(ingress.metadata.annotations[ALB_ACTIONS + service.name]);
      const groups = ForwardConfig.TargetGroups.map((to: any) => [to.ServiceName, to.Weight]);
      return rule(`ALB action ${service.name}`, service.name !== 'root', groups);
    });
  }
  if (proxy === 'smi') {
    // Until there is a split, the root Service takes everything.
    const backends = store.get(named(trafficSplit))?.spec.backends ?? [{ service: 'stable', weight: 100 }];
    const weights = backends.map((to: any) => [to.service, to.weight]);
    return [rule('TrafficSplit', false, weights)];
  }
  const service = blueGreen?.activeService ?? canary?.stableService;
  return service ? [rule(`Service ${service}`, false, [[service, 100]])] : [];
}

export function routeOf(proxy: ProxyName, rule: Rule, selectors: Selectors): Route {
  const shares = new Map<string, number>();
  for (const [backend, weight] of Object.entries(rule.weights)) {
    const hash = selectors[backend] ?? UNPINNED;
    if (weight > 0) shares.set(hash, (shares.get(hash) ?? 0) + weight);
  }
  return { ...rule, proxy, selectors, shares };
}

/** As the API server has them, which is ahead of any proxy. */
export const routesIn = (store: Objects, strategy: any): Route[] =>
  proxiesOf(strategy).flatMap((proxy) =>
    rulesOf(store, proxy, strategy).map((rule) =>
      routeOf(proxy, rule, selectorsOf(store, Object.keys(rule.weights))),
    ),
  );
