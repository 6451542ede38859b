import type { EndpointSlice, Pod, Service } from '../../shared/api/core.ts';
import type { TypeRef } from '../../shared/api/kusionstack/fields.ts';
import { kusionLabels } from '../../shared/api/kusionstack/names.ts';
import { selectorString } from '../../shared/api/selector.ts';
import type { Reads } from '../../shared/kube/api.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import type { KubeObject } from '../../shared/kube/object.ts';
import type { Members } from '../../shared/plan/controller.ts';
import { gatewayKinds, type GatewayRoute } from '../../shared/traffic/routers/gateway-api/objects.ts';
import type { Ingress } from '../../shared/traffic/routers/ingress.ts';
import type { Accessor, WorkloadObject } from '../../shared/workloads/accessor.ts';
import { accessorFor } from '../../shared/workloads/index.ts';
import { belongsTo, byClusterAndName, type Estate, HOME, type Workload, workloadOf } from './estate.ts';
import type { Network } from './snapshot.ts';
import { selectorOf, sourceOf } from './traffic/site.ts';

/** One pass's reads of a namespace, in any cluster. */
export class EstateReader {
  readonly #namespace: string;
  readonly #home: Reads;
  readonly #members: Members;
  /** A Rollout and its run want the same lists, and must not see them differently. */
  readonly #workloads = new Map<string, Promise<Workload[]>>();

  constructor(namespace: string, home: Reads, members: Members) {
    this.#namespace = namespace;
    this.#home = home;
    this.#members = members;
  }

  async estate(type: TypeRef | undefined, clusters: string[]): Promise<Estate | undefined> {
    const parsed = accessorFor(type);
    if (!parsed.ok) return undefined;
    const accessor = parsed.value;
    const { found, unreachable } = await this.#inEach(clusters, (reads, cluster) => {
      const id = `${accessor.kind.kind} ${cluster}`;
      const workloads = this.#workloads.get(id) ?? this.#readWorkloads(reads, accessor, cluster);
      this.#workloads.set(id, workloads);
      return workloads;
    });
    return { accessor, workloads: [...found.values()].flat().sort(byClusterAndName), unreachable };
  }

  networks(run: KubeObject, backends: string[], clusters: string[]) {
    const namespace = this.#namespace;
    return this.#inEach(clusters, async (reads): Promise<Network> => {
      const [services, slices, httpRoutes, ingresses] = await Promise.all([
        reads.list<Service>(kinds.service, { namespace }),
        reads.list<EndpointSlice>(kinds.endpointSlice, { namespace }),
        reads.list<GatewayRoute>(gatewayKinds.http, { namespace }),
        reads.list<Ingress>(kinds.ingress, { namespace }),
      ]);
      const forks = services.filter((service) => belongsTo(run, service));
      const sources = new Set([...backends, ...forks.map(sourceOf)]);
      const selectors = [...forks, ...services.filter(({ metadata }) => sources.has(metadata.name))]
        .map(selectorOf)
        .concat({ [kusionLabels.run]: run.metadata.uid })
        .flatMap((matchLabels) => (matchLabels ? selectorString({ matchLabels }) : []));
      const lists = [...new Set(selectors)].map((labelSelector) =>
        reads.list<Pod>(kinds.pod, { namespace, labelSelector }),
      );
      const pods = new Map((await Promise.all(lists)).flat().map((pod) => [pod.metadata.name, pod]));
      return { services, slices, httpRoutes, ingresses, pods: [...pods.values()] };
    });
  }

  /** None if its cluster cannot be read. */
  async pods({ cluster, object }: Workload): Promise<Pod[]> {
    const { found } = await this.#inEach([cluster], (reads) => this.#readPods(reads, object));
    return found.get(cluster) ?? [];
  }

  #readPods(reads: Reads, { spec }: WorkloadObject): Promise<Pod[]> {
    const labelSelector = selectorString(spec?.selector ?? {});
    return reads.list<Pod>(kinds.pod, { namespace: this.#namespace, labelSelector });
  }

  async #readWorkloads(reads: Reads, accessor: Accessor, cluster: string): Promise<Workload[]> {
    const namespace = this.#namespace;
    const objects = await reads.list<WorkloadObject>(accessor.kind, { namespace });
    return Promise.all(
      objects.map(async (object) => {
        const pods = accessor.strays?.arePossible(object) ? await this.#readPods(reads, object) : [];
        return workloadOf(accessor, cluster, object, pods);
      }),
    );
  }

  async #inEach<T>(clusters: string[], work: (reads: Reads, cluster: string) => Promise<T>) {
    const visits = [...new Set(clusters)].map(async (cluster) => ({
      cluster,
      read:
        cluster === HOME
          ? ({ ok: true, value: await work(this.#home, cluster) } as const)
          : await this.#members.read(cluster, (reads) => work(reads, cluster)),
    }));
    const [found, unreachable] = [new Map<string, T>(), new Map<string, string>()];
    for (const { cluster, read } of await Promise.all(visits)) {
      if (read.ok) found.set(cluster, read.value);
      else unreachable.set(cluster, read.problem);
    }
    return { found, unreachable };
  }
}
