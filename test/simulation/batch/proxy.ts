import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { gatewayKinds } from '../../../shared/traffic/routers/gateway-api/objects.ts';
import { isReady } from '../model/workloads.ts';
import { demand, type Monitor } from '../model/world.ts';
import type { App, Site } from './app.ts';
import { Lagging } from '../lagging.ts';

const PROMISE = 'No route without pods';

const isCanary = (pod: string) => pod.includes('-canary-');

/** The Services that a cluster's routes name. */
export const routedIn = ({ store }: Site): string[] => [
  ...store
    .all(gatewayKinds.http)
    .flatMap(({ spec }) => spec.rules.flatMap(({ backendRefs }) => backendRefs.map(({ name }) => name))),
  ...store.all(kinds.ingress).map(({ spec }) => spec.defaultBackend.service.name),
];

/** One cluster's proxy. It follows routes and endpoints separately, and each write is judged by what it believes. */
export class Proxy implements Monitor {
  readonly #app: App;
  readonly #site: Site;
  readonly #routes: Lagging<string[]>;
  /** The names of each Service's ready pods. */
  readonly #endpoints: Lagging<Record<string, string[]>>;
  #routedBefore: string[] = [];
  /** As the pass could have read them. */
  #read = { hasTraffic: false, listed: {} as Record<string, string[]> };

  constructor(app: App, site: Site, lagMs: number) {
    const { clock } = app.world;
    this.#app = app;
    this.#site = site;
    this.#routes = new Lagging(clock, lagMs, routedIn(site));
    this.#endpoints = new Lagging(clock, lagMs, {});
    site.store.listeners.push(({ kind }) => {
      if ([gatewayKinds.http, kinds.ingress].includes(kind)) this.#routes.tell(routedIn(site));
      if (kind === kinds.endpointSlice) this.#endpoints.tell(this.#listed());
    });
  }

  reading(): void {
    const isRouted = this.#app.get(kusionKinds.topology)?.spec.routes.length > 0;
    this.#read = {
      hasTraffic: isRouted && !!this.#app.activeRun?.spec.canary?.traffic,
      listed: this.#listed(),
    };
  }

  writing(): void {
    this.#routedBefore = routedIn(this.#site);
  }

  wrote({ op, target, cluster, reason }: Write): void {
    if (cluster !== this.#site.cluster) return;
    const believed = [...new Set(this.#routes.states.flat())];
    const check = (holds: unknown, fault: string) =>
      demand(holds, PROMISE, () => `"${reason}", though ${fault}. The proxy routes to ${believed.join()}`);

    if (target.kind === kinds.service && op === 'delete')
      check(!believed.includes(target.name), 'it is in use');
    if (target.kind === kinds.statefulSet && target.name.endsWith('-canary')) {
      const isGoing = op === 'delete' || !this.#site.store.get(target)?.spec.replicas;
      const hasPods = this.#site.sets.podsOf(target.name).some(isReady);
      if (isGoing && hasPods) check(!believed.includes('web-canary'), 'its pods have traffic');
      if (op === 'create' && this.#read.hasTraffic)
        check(!believed.includes('web'), 'it would get a full share');
    }

    for (const service of routedIn(this.#site).filter((name) => !this.#routedBefore.includes(name))) {
      const known = this.#endpoints.believed[service] ?? [];
      const isNeeded = service === 'web-canary' || this.#read.listed.web?.some((pod) => !isCanary(pod));
      if (service === 'web-canary') check(this.#read.listed[service]?.length, `${service} has no endpoints`);
      if (isNeeded && !this.#app.isShaken) check(known.length, `no pod of ${service} is known`);
      if (service === 'web') check(!known.some(isCanary), 'the Service still seems to lead to the canary');
    }
  }

  #listed(): Record<string, string[]> {
    return Object.fromEntries(
      this.#site.store
        .all(kinds.endpointSlice)
        .map(({ metadata, endpoints }) => [metadata.name, endpoints.map(({ targetRef }) => targetRef.name)]),
    );
  }
}
