import { isDeepStrictEqual } from 'node:util';
import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { refTo, timestamp } from '../../../shared/kube/object.ts';
import { copy } from '../model/store.ts';
import { imageOf } from '../model/workloads.ts';
import type { World } from '../model/world.ts';
import { proxiesOf, type ProxyName, type Route, routesIn, selectedBy } from './data-plane.ts';
import { HASH, NAMESPACE, named, routerObjects, serviceFor, serviceNames, templateFor } from './manifests.ts';
import { LaggingProxy } from './proxies.ts';

/** A Rollout's spec, with an image in place of the template. */
export interface AppSpec {
  image?: string;
  /** The annotation. Absent means each router's default. */
  settleSeconds?: number;
  strategy: any;
  [field: string]: unknown;
}

export const SETTLE = 'towpath.dev/settle-seconds';
const RECORD = 'towpath.dev/strategy';
const ROLLOUT = named(argoKinds.rollout);

/** One Rollout as its user knows it: the commands of the kubectl plugin, and versions named by their image. */
export class App {
  readonly world: World;
  /** How often somebody else has rewritten a Service or a router object. */
  drifts = 0;
  /** Which of the two the user changed last. */
  lastSent: 'template' | 'abort' = 'template';
  readonly proxies = new Map<ProxyName, LaggingProxy>();
  readonly #settleSeconds?: number;
  /** What the user's other manifests were written for. */
  #applied: object = {};
  #record = { text: '', strategy: undefined };

  constructor(world: World, { image = 'v1', settleSeconds, ...spec }: AppSpec) {
    this.world = world;
    this.#settleSeconds = settleSeconds;
    const pods = !spec.workloadRef && {
      selector: { matchLabels: { app: 'web' } },
      template: templateFor(image),
    };
    world.store.create(argoKinds.rollout, {
      metadata: { name: 'web', namespace: NAMESPACE, annotations: { [SETTLE]: settleSeconds?.toString() } },
      spec: { replicas: 4, ...pods, ...spec },
    });
    this.#applyManifests(spec.strategy);
  }

  get rollout(): any {
    return this.world.store.get(ROLLOUT);
  }

  get status(): any {
    return this.rollout.status ?? {};
  }

  get replicaSets(): any[] {
    return this.world.store.all(kinds.replicaSet).filter(({ metadata }) => metadata.labels?.[HASH]);
  }

  /** The one that the controller last accepted, which the spec may be ahead of. */
  get strategy(): any {
    const revision = ({ metadata }: any) =>
      Number(metadata.annotations?.['rollout.argoproj.io/revision'] ?? 0);
    const [newest] = this.replicaSets.toSorted((a, b) => revision(b) - revision(a));
    const text = newest?.metadata.annotations?.[RECORD];
    if (text && text !== this.#record.text) this.#record = { text, strategy: JSON.parse(text).strategy };
    return text ? this.#record.strategy : this.rollout.spec.strategy;
  }

  /** Whether the user's last apply changed a router object that the strategy in force still needs. */
  get isAheadOfStrategy(): boolean {
    const applied = new Map(routerObjects(this.#applied));
    return routerObjects(this.strategy).some(
      ([kind, object]) => applied.has(kind) && !isDeepStrictEqual(applied.get(kind), object),
    );
  }

  get routes(): Route[] {
    return routesIn(this.world.store, this.strategy).map((route) => this.judged(route));
  }

  /** Those, and the ones that a proxy has yet to give up. */
  get believedRoutes(): Route[] {
    const believed = proxiesOf(this.strategy).flatMap((name) => this.proxies.get(name)?.routes ?? []);
    return believed.map((route) => this.judged(route));
  }

  protected judged(route: Route): Route {
    return route;
  }

  /** The size of each version that has one. */
  get sizes(): Record<string, number> {
    const running = this.replicaSets.filter(({ spec }) => spec.replicas > 0);
    return Object.fromEntries(running.map((replicaSet) => [imageOf(replicaSet), replicaSet.spec.replicas]));
  }

  /** Each version's percentage on the first weighted route. */
  get traffic(): Record<string, number> {
    const { shares } = this.routes.find(({ isMatch }) => !isMatch)!;
    return Object.fromEntries([...shares].map(([hash, share]) => [this.imageWith(hash), share]));
  }

  get stable(): string {
    return this.imageWith(this.status.stableRS);
  }

  imageWith(hash: string): string {
    const found = this.replicaSets.find(({ metadata }) => metadata.labels[HASH] === hash);
    return found ? imageOf(found) : hash;
  }

  selectedBy(service: string): string {
    return this.imageWith(selectedBy(this.world.store, service));
  }

  replicaSet(image: string): any {
    return this.replicaSets.find((replicaSet) => imageOf(replicaSet) === image);
  }

  pods(image?: string): any[] {
    return this.world.store.all(kinds.pod).filter((pod) => !image || imageOf(pod) === image);
  }

  condition(type: string): any {
    return this.status.conditions?.find((condition: any) => condition.type === type);
  }

  /** The messages of the Events with this reason. */
  events(reason: string): string[] {
    return this.world.store
      .all(kinds.event)
      .flatMap((event) => (event.reason === reason ? event.message : []));
  }

  edit(spec: object): void {
    const before = this.rollout;
    const after = this.world.store.merge(ROLLOUT, { spec });
    if (after === before) return;
    if (!isDeepStrictEqual(before.spec.template, after.spec.template)) this.lastSent = 'template';
    this.#sign('pipeline', { 'f:spec': { 'f:template': {} } });
  }

  /** Replaces the strategy and nothing else. */
  setStrategy(strategy: object): void {
    if (isDeepStrictEqual(copy(strategy), this.rollout.spec.strategy)) return;
    this.world.store.update(
      ROLLOUT.kind,
      copy({ ...this.rollout, spec: { ...this.rollout.spec, strategy } }),
    );
    this.#sign('pipeline', { 'f:spec': { 'f:template': {} } });
  }

  /** Applies a strategy together with the Services and router objects that it names. */
  apply(strategy: object): void {
    this.#applyManifests(strategy);
    this.setStrategy(strategy);
  }

  setImage(image: string): void {
    this.edit({ template: templateFor(image) });
  }

  restart(inSeconds = 0): void {
    this.edit({ restartAt: timestamp(new Date(this.world.clock.now + inSeconds * 1000)) });
  }

  promote(): void {
    const { pauseConditions, currentStepIndex = 0 } = this.status;
    const steps = this.rollout.spec.strategy.canary?.steps ?? [];
    if (pauseConditions?.length) this.#command({ pauseConditions: null });
    else if (steps.length > 0)
      this.#command({ currentStepIndex: Math.min(currentStepIndex + 1, steps.length) });
    if (this.rollout.spec.paused) this.edit({ paused: false });
  }

  promoteFull(): void {
    if (this.status.currentPodHash !== this.status.stableRS) this.#command({ promoteFull: true });
    if (this.rollout.spec.paused) this.edit({ paused: false });
  }

  abort(): void {
    if (this.status.abort) return;
    this.#command({ abort: true });
    this.lastSent = 'abort';
    this.#sign('plugin', { 'f:status': { 'f:abort': {} } });
  }

  retry(): void {
    this.#command({ abort: false });
  }

  /** Puts the routers back as their manifests have them, as a GitOps tool would, but with this weight. */
  overwriteRouters(percent: number): void {
    for (const [kind, object] of routerObjects(this.#applied, percent)) {
      if (kind.kind !== 'DestinationRule') this.world.store.merge(refTo(kind, object), object);
    }
    this.#drift();
  }

  /** Takes the hash out of every Service's selector. */
  unpinServices(): void {
    for (const { metadata } of this.world.store.all(kinds.service)) {
      this.world.store.merge(named(kinds.service, metadata.name), { spec: { selector: { [HASH]: null } } });
    }
    this.#drift();
  }

  /** Nobody can allow for a change that came and went unseen, so proxies hear of these at once. */
  #drift(): void {
    this.drifts++;
    for (const proxy of this.proxies.values()) proxy.catchUp();
  }

  /** As `kubectl apply` does, it leaves alone an object whose manifest has not changed. */
  #applyManifests(strategy: object): void {
    const { store } = this.world;
    const before = routerObjects(this.#applied);
    this.#applied = strategy;
    for (const name of serviceNames(strategy)) {
      if (!store.get(named(kinds.service, name))) store.create(kinds.service, serviceFor(name));
    }
    for (const [kind, object] of routerObjects(strategy)) {
      if (!store.get(refTo(kind, object))) store.create(kind, object);
      else if (!before.some((each) => isDeepStrictEqual(each, [kind, object]))) {
        store.merge(refTo(kind, object), object);
        this.#drift();
      }
    }
    for (const name of proxiesOf(strategy).filter((each) => !this.proxies.has(each))) {
      this.proxies.set(name, new LaggingProxy(this.world, name, () => this.strategy, this.#settleSeconds));
    }
  }

  /** The API server's record of who wrote when, to the second. */
  #sign(manager: string, fieldsV1: object): void {
    const others = (this.rollout.metadata.managedFields ?? []).filter(
      (each: any) => each.manager !== manager,
    );
    const entry = { manager, time: timestamp(new Date(this.world.clock.now)), fieldsV1 };
    this.world.store.merge(ROLLOUT, { metadata: { managedFields: [...others, entry] } });
  }

  #command(status: object): void {
    this.world.store.merge(ROLLOUT, { status }, 'status');
  }
}
