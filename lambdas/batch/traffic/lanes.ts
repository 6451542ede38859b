import type { Pod } from '../../../shared/api/core.ts';
import type { HttpTraffic } from '../../../shared/api/kusionstack/fields.ts';
import { kusionLabels } from '../../../shared/api/kusionstack/names.ts';
import type { Topology } from '../../../shared/api/kusionstack/topology.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { secondsAfter } from '../../../shared/plan/time.ts';
import { edit, remove } from '../../../shared/plan/writes.ts';
import { canaryName } from '../../../shared/traffic/routers/companion.ts';
import { settledCount, type Settling } from '../../../shared/traffic/settling.ts';
import { at, belongsTo, inPlace, isReady } from '../estate.ts';
import { making, together, type Work } from '../run/pass.ts';
import { fact } from './facts.ts';
import { forkProblem, keepFork } from './forks.ts';
import { type CanaryRouting, forkName, type Lane, LANES } from './router.ts';
import { routerFor, routers } from './routers.ts';
import {
  type BatchRoute,
  type CanarySite,
  endpointsOf,
  isRouted,
  labelledPods,
  podsOf,
  routesTo,
  serviceIn,
} from './site.ts';

/** Endpoints are not watched. */
const POLL_SECONDS = 1;
const SLOW_POLL_SECONDS = 10;

type TopologySpec = NonNullable<Topology['spec']>;
type Choice = (route: BatchRoute, service: string) => boolean;

const never: Choice = () => false;

/**
 * A canary's traffic in one cluster. Each Service is forked into a stable and a canary lane, which select pods by
 * a label, and the routes are pointed at the forks. Every method returns nothing when its work is done.
 *
 * A route that the topologies no longer name loses the canary at once. It stays in the stable lane until the
 * canary has gone, since its own Service leads to both versions.
 */
export class Lanes {
  readonly #site: CanarySite;
  readonly #settling: Settling;
  readonly #topologies: TopologySpec[];
  readonly #http?: HttpTraffic;
  /** The Services that should have lanes. */
  readonly #backends: string[];

  constructor(site: CanarySite, settling: Settling, topologies: TopologySpec[] = [], http?: HttpTraffic) {
    this.#site = site;
    this.#settling = settling;
    this.#topologies = topologies;
    this.#http = http;
    this.#backends = [...new Set(topologies.map(({ backend }) => backend.name))];
  }

  problem(): string | undefined {
    const { network, cluster } = this.#site;
    const problems = this.#topologies.flatMap(({ backend: { name: service }, routes = [] }) => [
      forkProblem(this.#site, service),
      ...routes.map(({ kind, name }) => {
        const router = routerFor(kind);
        const title = `${router?.kind.kind} ${name}${inPlace(cluster)}`;
        const route = router?.routesIn(network).find(({ metadata }) => metadata.name === name);
        if (!router || !route) return `${title} does not exist`;
        const named = router.backendsOf(route);
        if (!named.includes(service) && !named.includes(forkName(service, 'stable'))) {
          return `${title} has no backend named ${service}`;
        }
        const problem = router.problem(route, this.#routing(router, this.#isWanted, this.#isWanted), network);
        return problem && `${title} ${problem}`;
      }),
    ]);
    return problems.find(Boolean);
  }

  /** Whether every route that leads to the canary is meant to, and finds pods there. */
  get mayKeepCanary(): boolean {
    return this.#site.forked.every((service) =>
      routesTo(this.#site, forkName(service, 'canary')).every(
        (route) =>
          this.#isWanted(route, service) &&
          this.#endpoints(service, 'canary') > 0 &&
          (!serviceIn(this.#site, service) || this.#readyPods(service, 'canary') > 0),
      ),
    );
  }

  /** Whatever else is wrong, a stable lane that proxies use must follow its pods. */
  tend(): Work | undefined {
    const used = this.#site.forked.filter((service) => !this.#isForgotten(service, 'stable'));
    const routed = used.filter((service) => isRouted(this.#site, forkName(service, 'stable')));
    return this.#making([...this.#label(used), ...routed.flatMap((each) => this.#keepFork(each, 'stable'))]);
  }

  /** Moves the routes to the stable lane. No canary pod may start until proxies have followed. */
  prepare(): Work | undefined {
    const forking = this.#backends.flatMap((service) =>
      LANES.flatMap((lane) => this.#keepFork(service, lane)),
    );
    const hasCanary: Choice = (route, service) =>
      this.#isWanted(route, service) && isRouted(this.#site, forkName(service, 'canary'));
    return (
      this.#making(this.#label(this.#backends)) ??
      this.#making(forking) ??
      together(this.#backends.map((service) => this.#awaitPods(service, 'stable'))) ??
      this.#write((route, service) => this.#isWanted(route, service) || isLaned(route, service), hasCanary) ??
      together(this.#backends.map((service) => this.#awaitLaned(service)))
    );
  }

  /** Gives the canary its traffic, once proxies have had time to learn of its pods. */
  routeToCanary(): Work | undefined {
    const blind = this.#backends.find((service) => this.#readyPods(service, 'canary') === 0);
    if (blind) return this.#warn(blind, 'a ready pod of the canary');
    return (
      together(this.#backends.map((service) => this.#awaitPods(service, 'canary'))) ??
      this.#write(isLaned, this.#isWanted)
    );
  }

  /** It waits for nothing. */
  withdrawCanary(): Work | undefined {
    const isUsed = this.#site.forked.some((service) => isRouted(this.#site, forkName(service, 'canary')));
    return isUsed ? this.#write(isLaned, never) : undefined;
  }

  /** The canary's pods may go once this is over. */
  drainCanary(): Work | undefined {
    return together(this.#site.forked.map((service) => this.#awaitForgotten(service, 'canary')));
  }

  /** Holds on to a canary that serves while the stable lane could not. */
  awaitStable(): Work | undefined {
    const empty = this.#site.forked.find(
      (service) =>
        isRouted(this.#site, forkName(service, 'canary')) &&
        this.#endpoints(service, 'canary') > 0 &&
        this.#endpoints(service, 'stable') === 0,
    );
    if (!empty) return undefined;
    const title = `Service ${forkName(empty, 'stable')}`;
    return this.#poll(title, "to have a pod for the canary's traffic", SLOW_POLL_SECONDS);
  }

  /** Once the canary's pods are going: gives the routes their own Services back, and removes the lanes. */
  rejoin(): Work | undefined {
    const { forked, forks } = this.#site;
    const labels = { [kusionLabels.lane]: null, [kusionLabels.run]: null };
    return (
      together(forked.map((service) => this.#awaitSource(service))) ??
      this.#write(never, never) ??
      together(forked.flatMap((service) => LANES.map((lane) => this.#awaitForgotten(service, lane)))) ??
      this.#making(
        forks.flatMap((fork) =>
          remove(kinds.service, fork, { reason: `delete Service ${fork.metadata.name}` }),
        ),
      ) ??
      this.#making(
        labelledPods(this.#site).flatMap((pod) =>
          relabel(pod, labels, `take pod ${pod.metadata.name} out of the stable lane`),
        ),
      )
    );
  }

  /** Says so if an edit has left a Service with no pods, while its stable lane carries on without following it. */
  notice(): Work | undefined {
    const emptied = this.#site.forked.find((service) => this.#isEmptied(service));
    return emptied === undefined ? undefined : this.#warn(emptied, 'a ready pod');
  }

  #awaitPods(service: string, lane: Lane): Work | undefined {
    const fork = forkName(service, lane);
    const ready = this.#readyPods(service, lane);
    if (isRouted(this.#site, fork)) return undefined;
    if (this.#endpoints(service, lane) < ready) return this.#poll(`Service ${fork}`, 'to list its pods');
    const known = settledCount(this.#settling, fact.pods(this.#site, fork), ready);
    return known < ready ? this.#settle(`to learn of the pods of Service ${fork}`) : undefined;
  }

  #awaitLaned(service: string): Work | undefined {
    const isKnown = routesTo(this.#site, forkName(service, 'stable')).every((route) =>
      this.#isSettled(fact.laned(this.#site, service, route)),
    );
    return isKnown || this.#readyPods(service, 'canary') > 0
      ? undefined
      : this.#settle(`to stop using Service ${service}`);
  }

  #awaitForgotten(service: string, lane: Lane): Work | undefined {
    const fork = forkName(service, lane);
    return this.#isForgotten(service, lane) ? undefined : this.#settle(`to stop using Service ${fork}`);
  }

  /** The Service must lead to stable pods, and to no others, before a route names it again. */
  #awaitSource(service: string): Work | undefined {
    const fork = forkName(service, 'stable');
    if (!isRouted(this.#site, fork) || !serviceIn(this.#site, fork)) return undefined;
    if (this.#isEmptied(service)) return this.#warn(service, 'a ready pod');
    const staying = podsOf(this.#site, service, 'canary').filter(
      ({ metadata }) => !metadata.deletionTimestamp,
    );
    if (staying.length + this.#endpoints(service, 'canary') > 0) {
      return this.#poll(`the pods of Service ${forkName(service, 'canary')}`, 'to stop');
    }
    const isKnown = this.#isSettled(fact.stableOnly(this.#site, service));
    return isKnown ? undefined : this.#settle("to learn that the canary's pods have gone");
  }

  #isEmptied(service: string): boolean {
    const fork = forkName(service, 'stable');
    const isServing = isRouted(this.#site, fork) && podsOf(this.#site, fork, 'stable').some(isReady);
    return isServing && this.#readyPods(service, 'stable') === 0;
  }

  /** Canary pods are born with their lane. */
  #label(services: string[]): Write[] {
    const labels = { [kusionLabels.lane]: 'stable', [kusionLabels.run]: this.#site.run.metadata.uid };
    const selecting = services.flatMap((service) => [service, forkName(service, 'stable')]);
    return [...new Set(selecting.flatMap((name) => podsOf(this.#site, name, 'stable')))]
      .filter(({ metadata }) => metadata.labels?.[kusionLabels.lane] !== 'stable')
      .flatMap((pod) => relabel(pod, labels, `put pod ${pod.metadata.name} in the stable lane`));
  }

  /** A fork that proxies use takes a new selector only if that leaves it a pod. */
  #keepFork(service: string, lane: Lane): Write[] {
    const serves = (pod: Pod) => isReady(pod) && pod.metadata.labels?.[kusionLabels.lane] === lane;
    const hasPod = (name: string) => podsOf(this.#site, name, lane).some(serves);
    const mayReselect =
      hasPod(service) || !hasPod(forkName(service, lane)) || this.#isForgotten(service, lane);
    return keepFork(this.#site, service, lane, mayReselect);
  }

  /** A canary Ingress counts as the route that it was made from. */
  readonly #isWanted: Choice = ({ router, route }, service) => {
    const nameFor = (name: string) => (belongsTo(this.#site.run, route) ? canaryName(name) : name);
    return this.#topologies.some(
      ({ backend, routes }) =>
        backend.name === service &&
        routes?.some(({ kind, name }) => routerFor(kind) === router && nameFor(name) === route.metadata.name),
    );
  };

  #routing(router: BatchRoute['router'], inLanes: Choice, toCanary: Choice): CanaryRouting {
    const { run, forked } = this.#site;
    const services = [...new Set([...forked, ...this.#backends])];
    const chosen = (choice: Choice) => (route: BatchRoute['route']) =>
      services.filter((service) => choice({ router, route }, service));
    return { run, forked, inLanes: chosen(inLanes), toCanary: chosen(toCanary), http: this.#http };
  }

  /** Covers every route that names a fork, whether or not a topology still names the route. */
  #write(inLanes: Choice, toCanary: Choice): Work | undefined {
    return this.#making(
      routers.flatMap((router) => router.write(this.#site.network, this.#routing(router, inLanes, toCanary))),
    );
  }

  #isForgotten(service: string, lane: Lane): boolean {
    const fork = forkName(service, lane);
    return !isRouted(this.#site, fork) && this.#isSettled(fact.unrouted(this.#site, fork));
  }

  #isSettled(name: string): boolean {
    return settledCount(this.#settling, name) > 0;
  }

  #endpoints(service: string, lane: Lane): number {
    return endpointsOf(this.#site, forkName(service, lane));
  }

  #readyPods(service: string, lane: Lane): number {
    return podsOf(this.#site, service, lane).filter(isReady).length;
  }

  #making(writes: Write[]): Work | undefined {
    return making(at(this.#site.cluster, writes));
  }

  /** The run wakes whenever a fact has had its settle time. */
  #settle(wanted: string): Work {
    return { waitingFor: `proxies${inPlace(this.#site.cluster)} ${wanted}` };
  }

  #warn(service: string, pod: string): Work {
    const title = `Service ${service}${inPlace(this.#site.cluster)}`;
    const warning = `${title} ${serviceIn(this.#site, service) ? `does not select ${pod}` : 'does not exist'}`;
    return { ...this.#poll(`Service ${service}`, `to select ${pod}`, SLOW_POLL_SECONDS), warning };
  }

  #poll(subject: string, wanted: string, seconds = POLL_SECONDS): Work {
    const wakeAt = secondsAfter(this.#settling.now, seconds);
    return { wakeAt, waitingFor: `${subject}${inPlace(this.#site.cluster)} ${wanted}` };
  }
}

const isLaned: Choice = ({ router, route }, service) =>
  router.backendsOf(route).includes(forkName(service, 'stable'));

const relabel = (pod: Pod, labels: object, reason: string) =>
  edit(kinds.pod, pod, { metadata: { labels } }, { reason });
