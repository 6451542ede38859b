import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { refTo, timestamp } from '../../../shared/kube/object.ts';
import { imageOf } from '../model/workloads.ts';
import type { World } from '../model/world.ts';
import { type Route, routesIn, selectedBy } from './data-plane.ts';
import { HASH, NAMESPACE, named, routerObjects, serviceFor, serviceNames, templateFor } from './manifests.ts';

/** A Rollout's spec, with an image in place of the template. */
export interface AppSpec {
  image?: string;
  /** The annotation. Absent means each router's default. */
  settleSeconds?: number;
  strategy: any;
  [field: string]: unknown;
}

export const SETTLE = 'towpath.dev/settle-seconds';
const ROLLOUT = named(argoKinds.rollout);

/** One Rollout as its user knows it: the commands of the kubectl plugin, and versions named by their image. */
export class App {
  readonly world: World;
  /** How often somebody else has rewritten a Service or a router object. */
  drifts = 0;

  constructor(world: World, { image = 'v1', settleSeconds, ...spec }: AppSpec) {
    this.world = world;
    for (const name of serviceNames(spec.strategy)) world.store.create(kinds.service, serviceFor(name));
    for (const [kind, object] of routerObjects(spec.strategy)) world.store.create(kind, object);
    const pods = !spec.workloadRef && {
      selector: { matchLabels: { app: 'web' } },
      template: templateFor(image),
    };
    world.store.create(argoKinds.rollout, {
      metadata: { name: 'web', namespace: NAMESPACE, annotations: { [SETTLE]: settleSeconds?.toString() } },
      spec: { replicas: 4, ...pods, ...spec },
    });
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

  get routes(): Route[] {
    return routesIn(this.world.store, this.rollout.spec.strategy);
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
    this.world.store.merge(ROLLOUT, { spec });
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
    this.#command({ abort: true });
  }

  retry(): void {
    this.#command({ abort: false });
  }

  /** Puts the routers back as their manifests have them, as a GitOps tool would, but with this weight. */
  overwriteRouters(percent: number): void {
    this.drifts++;
    for (const [kind, object] of routerObjects(this.rollout.spec.strategy, percent)) {
      if (kind.kind !== 'DestinationRule') this.world.store.merge(refTo(kind, object), object);
    }
  }

  /** Takes the hash out of every Service's selector. */
  unpinServices(): void {
    this.drifts++;
    for (const name of serviceNames(this.rollout.spec.strategy)) {
      this.world.store.merge(named(kinds.service, name), { spec: { selector: { [HASH]: null } } });
    }
  }

  #command(status: object): void {
    this.world.store.merge(ROLLOUT, { status }, 'status');
  }
}
