import type { Pod, Service } from '../../../shared/api/core.ts';
import type { HttpTraffic } from '../../../shared/api/kusionstack/fields.ts';
import { kusionAnnotations, kusionLabels } from '../../../shared/api/kusionstack/names.ts';
import type { Topology } from '../../../shared/api/kusionstack/topology.ts';
import { matchesSelector } from '../../../shared/api/selector.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { type KubeObject, timestamp } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/runtime/controller.ts';
import { earliest, secondsAfter } from '../../../shared/runtime/time.ts';
import { create, edit, patch, remove } from '../../../shared/runtime/writes.ts';
import { at, inPlace, isCanaryResource, isReady } from '../estate.ts';
import { belongsTo, canaryLabels } from '../run/copy.ts';
import { type Hold, making, type Pass } from '../run/pass.ts';
import type { Network } from '../snapshot.ts';
import { forkName, type Lane, type Router, type Routing } from './router.ts';
import { routers } from './routers.ts';

const LANES = ['stable', 'canary'] as const;
const MAX_SERVICE_NAME = 63;
/** Endpoints are not watched. */
const POLL_SECONDS = 1;
const SLOW_POLL_SECONDS = 10;
/** For proxies to hear that no route names a fork, before it goes. */
const DRAIN_SECONDS = 3;

type TopologySpec = NonNullable<Topology['spec']>;

/**
 * A canary's traffic in one cluster. Each Service is forked into a stable and a canary lane, which select pods by
 * a label, and the routes are pointed at the forks. Every method returns nothing when its work is done.
 */
export class Lanes {
  readonly #pass: Pass;
  readonly #cluster: string;
  readonly #network: Network;
  readonly #topologies: TopologySpec[];
  readonly #http?: HttpTraffic;
  /** The Services that should have lanes. */
  readonly #backends: string[];
  readonly #forks: Service[];
  /** The Services that have them. */
  readonly #forked: string[];

  constructor(
    pass: Pass,
    cluster: string,
    network: Network,
    topologies: TopologySpec[] = [],
    http?: HttpTraffic,
  ) {
    this.#pass = pass;
    this.#cluster = cluster;
    this.#network = network;
    this.#topologies = topologies;
    this.#http = http;
    this.#backends = [...new Set(topologies.map(({ backend }) => backend.name))];
    this.#forks = network.services.filter((service) => belongsTo(pass.run, service));
    this.#forked = [
      ...new Set(this.#forks.map(({ metadata }) => metadata.name.replace(/-(stable|canary)$/, ''))),
    ];
  }

  get isCanaryRouted(): boolean {
    return this.#forked.some((service) => this.#isRouted(service, 'canary'));
  }

  get canCanaryServe(): boolean {
    return this.#backends.every((service) => this.#endpointsOf(service, 'canary') > 0);
  }

  problem(): string | undefined {
    const problems = this.#topologies.flatMap(({ backend: { name: service }, routes = [] }) => [
      this.#serviceProblem(service),
      ...routes.map(({ kind, name }) => {
        const router = routerFor(kind);
        const title = `${router?.kind.kind} ${name}${inPlace(this.#cluster)}`;
        const route = router?.routesIn(this.#network).find(({ metadata }) => metadata.name === name);
        if (!router || !route) return `${title} does not exist`;
        const named = router.backendsOf(route);
        if (!named.includes(service) && !named.includes(forkName(service, 'stable'))) {
          return `${title} has no backend named ${service}`;
        }
        const problem = router.problem(route, this.#routing(router, this.#http), this.#network);
        return problem && `${title} ${problem}`;
      }),
    ]);
    return problems.find(Boolean);
  }

  /** Canary pods are born with their lane. */
  labelPods(services = this.#backends): Hold | undefined {
    const labels = { [kusionLabels.lane]: 'stable', [kusionLabels.run]: this.#pass.run.metadata.uid };
    const pods = new Set(services.flatMap((service) => this.#stablePodsOf(service)));
    return this.#making(
      [...pods]
        .filter(({ metadata }) => metadata.labels?.[kusionLabels.lane] !== 'stable')
        .flatMap((pod) => relabel(pod, labels, `put pod ${pod.metadata.name} in the stable lane`)),
    );
  }

  fork(): Hold | undefined {
    return this.#making(
      this.#backends.flatMap((service) => LANES.flatMap((lane) => this.#keepFork(service, lane))),
    );
  }

  /** Points the routes at the lanes, as soon as those can carry what they would get. */
  route({ toCanary }: { toCanary: boolean }): Hold | undefined {
    const short = this.#backends.find(
      (service) =>
        !this.#isRouted(service, 'stable') &&
        this.#endpointsOf(service, 'stable') < this.#stablePodsOf(service).filter(isReady).length,
    );
    if (short) return this.#poll(`Service ${forkName(short, 'stable')}`, 'to list every stable pod');
    if (toCanary && !this.canCanaryServe) return this.#poll('the canary Services', 'to list their pods');
    const http = toCanary ? this.#http : undefined;
    return this.#making(
      routers.flatMap((router) => router.write(this.#network, this.#routing(router, http))),
    );
  }

  withdrawCanary(): Hold | undefined {
    if (!this.isCanaryRouted) return undefined;
    return this.#rewrite((router, route) =>
      this.#forked.filter((service) => router.backendsOf(route).includes(forkName(service, 'stable'))),
    );
  }

  /** Holds on to a canary that serves while the stable lane could not. */
  awaitStable(): Hold | undefined {
    const empty = this.#forked.find(
      (service) =>
        this.#isRouted(service, 'canary') &&
        this.#endpointsOf(service, 'canary') > 0 &&
        this.#endpointsOf(service, 'stable') === 0,
    );
    if (!empty) return undefined;
    const title = `Service ${forkName(empty, 'stable')}`;
    return (
      this.labelPods([empty]) ??
      this.#poll(title, "to have a pod for the canary's traffic", SLOW_POLL_SECONDS)
    );
  }

  /** Once the canary's pods have gone: gives the routes their own Services back, and removes the lanes. */
  rejoin(): Hold | undefined {
    const busy = this.#forked.find((service) => this.#endpointsOf(service, 'canary') > 0);
    if (busy) return this.#poll(`the pods of Service ${forkName(busy, 'canary')}`, 'to stop');
    const labels = { [kusionLabels.lane]: null, [kusionLabels.run]: null };
    const unlabelling = this.#network.pods
      .filter(({ metadata }) => metadata.labels?.[kusionLabels.run] === this.#pass.run.metadata.uid)
      .flatMap((pod) => relabel(pod, labels, `take pod ${pod.metadata.name} out of the stable lane`));
    return this.#rewrite(() => []) ?? this.#drainForks() ?? this.#making(unlabelling);
  }

  #drainForks(): Hold | undefined {
    const { now } = this.#pass;
    const dueOf = ({ metadata }: Service) =>
      new Date(metadata.annotations?.[kusionAnnotations.deleteAfter] ?? NaN);
    const annotations = { [kusionAnnotations.deleteAfter]: timestamp(secondsAfter(now, DRAIN_SECONDS)) };
    const writes = this.#forks.flatMap((fork) => {
      const title = `Service ${fork.metadata.name}`;
      if (dueOf(fork) > now) return [];
      return dueOf(fork) <= now
        ? remove(kinds.service, fork, { reason: `delete ${title}` })
        : patch(
            kinds.service,
            fork,
            { metadata: { annotations } },
            { reason: `set a time to delete ${title}` },
          );
    });
    const wakeAt = earliest(...this.#forks.map(dueOf).filter((due) => due > now));
    return (
      this.#making(writes) ?? (wakeAt && { wakeAt, waitingFor: 'proxies to stop using the forked Services' })
    );
  }

  #serviceProblem(name: string): string | undefined {
    const title = `Service ${name}${inPlace(this.#cluster)}`;
    const service = this.#service(name);
    if (!service) return `${title} does not exist`;
    if (!service.spec.selector) return `${title} has no selector, so it cannot be forked`;
    if (forkName(name, 'stable').length > MAX_SERVICE_NAME)
      return `${title} has too long a name to be forked`;
    const taken = LANES.map((lane) => this.#service(forkName(name, lane))).find(
      (fork) => fork && !this.#forks.includes(fork),
    );
    return (
      taken &&
      `${title} cannot be forked: Service ${taken.metadata.name} exists and does not belong to this run`
    );
  }

  #keepFork(service: string, lane: Lane): Write[] {
    const { run } = this.#pass;
    const { selector, ports } = this.#service(service)?.spec ?? {};
    const name = forkName(service, lane);
    const spec = {
      selector: { ...selector, [kusionLabels.lane]: lane },
      ports: ports?.map((port) => ({ ...port, nodePort: undefined })),
    };
    const why = { reason: `fork Service ${service} as ${name}` };
    const live = this.#service(name);
    const annotations = live?.metadata.annotations && { [kusionAnnotations.deleteAfter]: null };
    if (live) return patch(kinds.service, live, { metadata: { annotations }, spec }, why);
    return create(
      kinds.service,
      { metadata: { name, namespace: run.metadata.namespace, labels: canaryLabels(run) }, spec },
      why,
    );
  }

  #routing(router: Router, http?: HttpTraffic): Routing {
    const inLanes = ({ metadata }: KubeObject) =>
      this.#topologies
        .filter(({ routes }) =>
          routes?.some(({ kind, name }) => routerFor(kind) === router && name === metadata.name),
        )
        .map(({ backend }) => backend.name);
    return { run: this.#pass.run, forked: this.#forked, inLanes, http };
  }

  /** Every route that names a fork, whether or not a topology still names the route. */
  #rewrite(inLanes: (router: Router, route: KubeObject) => string[]): Hold | undefined {
    const routing = (router: Router): Routing => ({
      ...this.#routing(router),
      inLanes: (route) => inLanes(router, route),
    });
    return this.#making(routers.flatMap((router) => router.write(this.#network, routing(router))));
  }

  #service(name: string): Service | undefined {
    return this.#network.services.find(({ metadata }) => metadata.name === name);
  }

  #stablePodsOf(service: string): Pod[] {
    const matchLabels = this.#service(service)?.spec.selector;
    return this.#network.pods.filter(
      (pod) => matchLabels && matchesSelector({ matchLabels }, pod.metadata.labels) && !isCanaryResource(pod),
    );
  }

  #endpointsOf(service: string, lane: Lane): number {
    return this.#network.slices
      .filter(({ metadata }) => metadata.labels?.['kubernetes.io/service-name'] === forkName(service, lane))
      .flatMap(({ endpoints }) => endpoints ?? [])
      .filter(({ conditions }) => conditions?.ready !== false).length;
  }

  #isRouted(service: string, lane: Lane): boolean {
    return routers.some((router) =>
      router
        .routesIn(this.#network)
        .some((route) => router.backendsOf(route).includes(forkName(service, lane))),
    );
  }

  #making(writes: Write[]): Hold | undefined {
    return making(at(this.#cluster, writes));
  }

  #poll(subject: string, wanted: string, seconds = POLL_SECONDS): Hold {
    const wakeAt = secondsAfter(this.#pass.now, seconds);
    return { wakeAt, waitingFor: `${subject}${inPlace(this.#cluster)} ${wanted}` };
  }
}

const routerFor = (kind: string | undefined) =>
  routers.find((router) => (kind ?? router.kind.kind) === router.kind.kind);

const relabel = (pod: Pod, labels: object, reason: string) =>
  edit(kinds.pod, pod, { metadata: { labels } }, { reason });
