import { kinds } from '../../../shared/kube/kinds.ts';
import { istioKinds } from '../../../shared/traffic/routers/istio/objects.ts';
import type { Store } from '../model/store.ts';
import { ALB_ACTIONS, HASH, named, trafficSplit } from './manifests.ts';

/** Stands for the pods of every version, which a selector without a hash picks. */
export const UNPINNED = 'unpinned';

export interface Route {
  name: string;
  /** A header route, which carries a few chosen requests. */
  isMatch: boolean;
  /** Percent by pod hash. None is zero. */
  shares: Map<string, number>;
}

export const selectedBy = (store: Store, service: string): string =>
  store.get(named(kinds.service, service))?.spec.selector[HASH] ?? UNPINNED;

/** Where production requests go, worked out from the objects as a proxy would and without the routers' code. */
export function routesIn(store: Store, { canary, blueGreen }: any): Route[] {
  const route = (name: string, isMatch: boolean, backends: [hash: string, weight: number][]): Route => {
    const shares = new Map<string, number>();
    for (const [hash, weight] of backends) if (weight > 0) shares.set(hash, (shares.get(hash) ?? 0) + weight);
    return { name, isMatch, shares };
  };
  if (!canary?.trafficRouting) {
    const service = blueGreen?.activeService ?? canary?.stableService;
    return service ? [route(`Service ${service}`, false, [[selectedBy(store, service), 100]])] : [];
  }

  const subsets = store.get(named(istioKinds.destinationRule))?.spec.subsets;
  const behind = ({ host, subset }: any) =>
    subset
      ? (subsets.find(({ name }: any) => name === subset).labels[HASH] ?? UNPINNED)
      : selectedBy(store, host);
  const mesh = (store.get(named(istioKinds.virtualService))?.spec.http ?? []).map((http: any) =>
    route(
      `Istio route ${http.name}`,
      Boolean(http.match),
      http.route.map((to: any) => [behind(to.destination), to.weight]),
    ),
  );

  const ingress = store.get(named(kinds.ingress));
  const balanced = (ingress?.spec.rules[0].http.paths ?? []).map(({ backend: { service } }: any) => {
    const groups = JSON.parse(ingress.metadata.annotations[ALB_ACTIONS + service.name]).ForwardConfig
      .TargetGroups;
    return route(
      `ALB action ${service.name}`,
      service.name !== 'root',
      groups.map((to: any) => [selectedBy(store, to.ServiceName), to.Weight]),
    );
  });

  if (!canary.trafficRouting.smi) return [...mesh, ...balanced];
  // Until there is a split, the root Service takes everything.
  const backends = store.get(named(trafficSplit))?.spec.backends ?? [
    { service: canary.stableService, weight: 100 },
  ];
  const split = route(
    'TrafficSplit',
    false,
    backends.map((to: any) => [selectedBy(store, to.service), to.weight]),
  );
  return [...mesh, ...balanced, split];
}
