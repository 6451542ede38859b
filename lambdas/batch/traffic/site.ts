import type { Pod, Service } from '../../../shared/api/core.ts';
import { kusionAnnotations, kusionLabels } from '../../../shared/api/kusionstack/names.ts';
import { matchesSelector } from '../../../shared/api/selector.ts';
import type { KubeObject } from '../../../shared/kube/object.ts';
import { belongsTo, isCanaryResource, type Workload } from '../estate.ts';
import { footprintOf } from '../run/footprint.ts';
import type { Network, RunView } from '../snapshot.ts';
import { type CanaryRouter, forkName, type Lane, LANES } from './router.ts';
import { routers } from './routers.ts';

/** What a run's canary has in one cluster. */
export interface CanarySite {
  run: KubeObject;
  cluster: string;
  network: Network;
  copies: Workload[];
  forks: Service[];
  /** The Services that have a fork, or had one that a route still names. */
  forked: string[];
}

/** Those of the clusters that could be read. It goes by labels, whatever has become of the targets and topologies. */
export const sitesOf = ({ run, estate, networks }: RunView): CanarySite[] =>
  [...networks]
    .filter(([cluster]) => !estate?.unreachable.has(cluster))
    .map(([cluster, network]) => {
      const copies = (estate?.workloads ?? []).filter(
        (each) => each.cluster === cluster && belongsTo(run, each.object),
      );
      const forks = network.services.filter((service) => belongsTo(run, service));
      const dangles = (name: string) => isRouted({ network }, name) && !serviceIn({ network }, name);
      const lost = (footprintOf(run)?.clusters.get(cluster) ?? []).filter((service) =>
        LANES.some((lane) => dangles(forkName(service, lane))),
      );
      const forked = [...new Set([...forks.map(sourceOf), ...lost])].sort();
      return { run, cluster, network, copies, forks, forked };
    });

/** A fork with no annotation is from a version that never shortened a name. */
export const sourceOf = ({ metadata }: Service): string =>
  metadata.annotations?.[kusionAnnotations.forkOf] ?? metadata.name.replace(/-(stable|canary)$/, '');

type Networked = Pick<CanarySite, 'network'>;

export const serviceIn = ({ network }: Networked, name: string): Service | undefined =>
  network.services.find(({ metadata }) => metadata.name === name);

export const endpointsOf = ({ network }: Networked, service: string): number =>
  network.slices
    .filter(({ metadata }) => metadata.labels?.['kubernetes.io/service-name'] === service)
    .flatMap(({ endpoints }) => endpoints ?? [])
    .filter(({ conditions }) => conditions?.ready !== false).length;

export interface BatchRoute {
  router: CanaryRouter;
  route: KubeObject;
}

export const routesTo = ({ network }: Networked, service: string): BatchRoute[] =>
  routers.flatMap((router) =>
    router
      .routesIn(network)
      .filter((route) => router.backendsOf(route).includes(service))
      .map((route) => ({ router, route })),
  );

export const isRouted = (site: Networked, service: string): boolean => routesTo(site, service).length > 0;

/** What a Service selects, whichever lane a pod is in. */
export function selectorOf(service: Service | undefined): Record<string, string> | undefined {
  const terms = Object.entries(service?.spec.selector ?? {}).filter(([key]) => key !== kusionLabels.lane);
  return terms.length > 0 ? Object.fromEntries(terms) : undefined;
}

/** The pods of a Service that belong in a lane. A stable one may not have its label yet. */
export function podsOf(site: Networked, service: string, lane: Lane): Pod[] {
  const matchLabels = selectorOf(serviceIn(site, service));
  return site.network.pods.filter(
    (pod) =>
      matchLabels &&
      matchesSelector({ matchLabels }, pod.metadata.labels) &&
      isCanaryResource(pod) === (lane === 'canary'),
  );
}

export const labelledPods = ({ run, network }: CanarySite): Pod[] =>
  network.pods.filter(({ metadata }) => metadata.labels?.[kusionLabels.run] === run.metadata.uid);
