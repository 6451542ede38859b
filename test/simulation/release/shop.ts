import { releaseControllerWith } from '../../../lambdas/release/controller.ts';
import type { Charts } from '../../../lambdas/release/observe.ts';
import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { analysis } from '../../../shared/catalog/analysis.ts';
import { release } from '../../../shared/catalog/release.ts';
import { together } from '../../../shared/catalog/together.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { type Kind, refTo } from '../../../shared/kube/object.ts';
import { strategies } from '../../support/releases.ts';
import { hasLabels } from '../model/store.ts';
import { imageOf, isReady } from '../model/workloads.ts';
import type { Installed, World } from '../model/world.ts';
import { collectGarbage, listEndpoints, runDeployments } from './platform.ts';

export const namespace = 'shop';

/** An Application's template. Each image stands for one version. */
export interface Template {
  image: string;
  replicas: number;
  strategy: keyof typeof strategies | object[];
  regions: (string | object)[];
  /** `missing` is not published, and `unfit` has no Service. */
  chart: string;
  version: string;
  /** More of the chart's objects. */
  extra: object[];
}

/** Stands in for a repository and Helm. The real code prepares what it renders. */
class Repository implements Charts {
  isDown = false;
  requests = 0;

  resolveVersion: Charts['resolveVersion'] = async ({ name, version }) =>
    this.#answer(name, version === '^1' ? '1.4.0' : version);

  renderChart: Charts['renderChart'] = async ({ chart, values, releaseName }) => {
    const { image, replicas, extra } = values as any;
    const object = (apiVersion: string, kind: string, name: string, rest: object) => ({
      apiVersion,
      kind,
      metadata: { name },
      ...rest,
    });
    return this.#answer(chart.name, [
      object('v1', 'ConfigMap', 'settings', { data: { [image]: 'on' } }),
      object('apps/v1', 'Deployment', releaseName, {
        spec: { replicas, template: { spec: { containers: [{ name: 'shop', image }] } } },
      }),
      ...(chart.name === 'unfit'
        ? []
        : [object('v1', 'Service', 'shop', { spec: { ports: [{ port: 80 }] } })]),
      ...extra,
    ]);
  };

  #answer<T>(chart: string, value: T) {
    this.requests++;
    const message = this.isDown ? 'the repository is down' : 'no such chart';
    if (!this.isDown && chart !== 'missing') return { ok: true as const, value };
    return { ok: false as const, reason: 'ChartFetchFailure' as const, message, isPassing: true };
  }
}

const repositories = new WeakMap<World, Repository>();

export function installRelease(world: World): Installed[] {
  const charts = new Repository();
  repositories.set(world, charts);
  return [{ entry: together([release, analysis])[0]!, controller: releaseControllerWith(charts) }];
}

/** One Application, what its user can do, and what is true of it in each cluster. */
export class Shop {
  readonly world: World;
  readonly repository: Repository;
  template: Template = {
    image: 'v1',
    replicas: 4,
    strategy: 'allIn',
    regions: ['east', 'west'],
    chart: 'shop',
    version: '1.0.0',
    extra: [],
  };
  /** Those that the Application is created with. */
  annotations: Record<string, string> = {};
  readonly #ref = { kind: shipperKinds.application, namespace, name: 'shop' };

  constructor(world: World) {
    this.world = world;
    this.repository = repositories.get(world)!;
    collectGarbage(world.store, world.clock);
  }

  addCluster(name: string, spec?: object): void {
    const { store } = this.world.addMember(name, spec);
    for (const start of [collectGarbage, runDeployments, listEndpoints]) start(store, this.world.clock);
  }

  member(name: string) {
    return this.world.members.get(name)!;
  }

  get application() {
    return this.world.store.get(this.#ref);
  }

  /** Oldest first. */
  get releases(): any[] {
    return this.world.store.all(shipperKinds.release);
  }

  get newest() {
    return this.releases.at(-1);
  }

  get runs(): any[] {
    return this.world.store.all(argoKinds.analysisRun);
  }

  target(kind: Kind, release = this.newest) {
    return this.world.store.get(refTo(kind, release));
  }

  apply(changes: Partial<Template> = {}): void {
    this.template = { ...this.template, ...changes };
    const { image, replicas, extra, strategy, regions, chart, version } = this.template;
    const template = {
      chart: { name: chart, version, repoUrl: 'https://charts.invalid' },
      values: { image, replicas, extra },
      clusterRequirements: { regions: regions.map((name) => (typeof name === 'string' ? { name } : name)) },
      strategy: { steps: typeof strategy === 'string' ? strategies[strategy] : strategy },
    };
    if (this.application) this.edit({ spec: { template } });
    else
      this.world.store.create(this.#ref.kind, {
        metadata: { namespace, name: 'shop', annotations: this.annotations },
        spec: { template },
      });
  }

  edit(patch: object): void {
    this.world.store.merge(this.#ref, patch);
  }

  annotate(annotations: Record<string, string | null>): void {
    this.edit({ metadata: { annotations } });
  }

  editRelease(patch: object, release = this.newest): void {
    this.world.store.merge(refTo(shipperKinds.release, release), patch);
  }

  stepTo(targetStep: number): void {
    this.editRelease({ spec: { targetStep } });
  }

  abort(): void {
    this.world.store.delete(refTo(shipperKinds.release, this.newest));
  }

  delete(): void {
    this.world.store.delete(this.#ref);
  }

  block(isBlocked = true): void {
    const { store } = this.world;
    const ref = { kind: shipperKinds.rolloutBlock, namespace, name: 'sale' };
    if (!isBlocked && store.get(ref)) store.delete(ref);
    if (isBlocked && !store.get(ref)) {
      const spec = { message: 'Not today', author: { type: 'user', name: 'operator' } };
      store.create(ref.kind, { metadata: { namespace, name: ref.name }, spec });
    }
  }

  addTemplate(metric: object = {}): void {
    const metrics = [{ name: 'errors', provider: { web: { url: 'http://metrics.invalid' } }, ...metric }];
    const spec = { args: [{ name: 'release' }, { name: 'limit', value: '1' }], metrics };
    this.world.store.create(argoKinds.analysisTemplate, { metadata: { namespace, name: 'healthy' }, spec });
  }

  /** Ends every run that is under way. */
  judge(phase: string, count = 1): void {
    for (const run of this.runs.filter(({ status }) => !status)) {
      this.world.store.setStatus(argoKinds.analysisRun, run, {
        phase,
        metricResults: [{ name: 'errors', phase, count, successful: count }],
      });
    }
  }

  pods(cluster: string): any[] {
    return this.member(cluster).store.all(kinds.pod);
  }

  /** The ready pods that a Service selects. */
  serving(cluster: string): any[] {
    const services = this.member(cluster).store.all(kinds.service);
    return this.pods(cluster).filter(
      (pod) => isReady(pod) && services.some(({ spec }) => hasLabels(pod, spec.selector)),
    );
  }

  /** For each image, the pods with traffic and all its pods: `v1 2/2, v2 0/1`. */
  in(cluster: string): string {
    const count = (pods: any[], image: string) => pods.filter((pod) => imageOf(pod) === image).length;
    return [...new Set(this.pods(cluster).map(imageOf))]
      .sort()
      .map((image) => `${image} ${count(this.serving(cluster), image)}/${count(this.pods(cluster), image)}`)
      .join(', ');
  }

  /** The same for every cluster that has a pod. */
  get fleet(): Record<string, string> {
    const names = [...this.world.members.keys()].filter((name) => this.pods(name).length > 0);
    return Object.fromEntries(names.map((name) => [name, this.in(name)]));
  }

  shared(cluster: string, kind: Kind = kinds.configMap, name = 'settings') {
    return this.member(cluster).store.get({ kind, namespace, name });
  }

  get events(): string[] {
    return this.world.store.all(kinds.event).map(({ reason, message }) => `${reason}: ${message}`);
  }
}
