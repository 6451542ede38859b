import { applyPatch } from 'rfc6902';
import { batchController } from '../../../lambdas/batch/controller.ts';
import type { HookCall } from '../../../lambdas/batch/perform.ts';
import { holdFor } from '../../../lambdas/webhook/hold.ts';
import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { hasEnded } from '../../../shared/api/kusionstack/run.ts';
import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { analysis } from '../../../shared/catalog/analysis.ts';
import { batch } from '../../../shared/catalog/batch.ts';
import { release } from '../../../shared/catalog/release.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { type Kind, refTo } from '../../../shared/kube/object.ts';
import { merged } from '../../../shared/plan/writes.ts';
import { gatewayKinds } from '../../../shared/traffic/routers/gateway-api/objects.ts';
import {
  aBatchRollout,
  aStrategy,
  aWorkload,
  COMMAND,
  TRIGGER,
  withImage,
  workloadRef,
} from '../../support/batches.ts';
import type { Store } from '../model/store.ts';
import { imageOf, type WorkloadTiming } from '../model/workloads.ts';
import type { Installed, World } from '../model/world.ts';
import { StatefulSets } from './stateful-sets.ts';

export const NAMESPACE = 'shop';
export const RULES = [{ backendRefs: [{ name: 'web', port: 80, weight: 1 }] }];
export const INGRESS = { defaultBackend: { service: { name: 'web', port: { number: 80 } } } };
export const SETTLE = 'towpath.dev/settle-seconds';

/** The longest that a proxy may go on believing that a Service has no pods, after the user has taken them away. */
const AFTERMATH_MS = 40_000;

export interface AppSpec {
  strategy: any;
  replicas?: number;
  /** The Rollout's. */
  spec?: object;
  annotations?: Record<string, string>;
  /** A second StatefulSet: `db` beside `web`, or another `web` in the member `east`. */
  second?: 'db' | 'east';
  noWebhook?: boolean;
  /** An Ingress leads to the Service, in place of an HTTPRoute. */
  ingress?: boolean;
}

/** The server behind every step hook. */
interface Hooks {
  answer: (review: any) => { code?: string; message?: string };
  calls: { at: number; review: any; code?: string }[];
}

const hooksIn = new WeakMap<World, Hooks>();

export function installBatch(world: World): Installed[] {
  const hooks: Hooks = { answer: () => ({ code: 'OK' }), calls: [] };
  hooksIn.set(world, hooks);
  Object.assign(world.settings.queues, { release: '', analysis: '' });
  async function perform({ review }: HookCall) {
    const reply = hooks.answer(review);
    hooks.calls.push({ at: world.clock.now, review, code: reply.code });
    return reply;
  }
  // Their names alone turn on the watches for blocks and analyses.
  const idle = [release, analysis].map((entry) => ({
    entry: { ...entry, watches: [] },
    controller: batchController,
  }));
  return [{ entry: batch, controller: { ...batchController, perform } }, ...idle];
}

export interface Site {
  store: Store;
  sets: StatefulSets;
  cluster?: string;
}

/** A KusionStack Rollout and all that goes with it, as its user sees them. */
export class App {
  readonly world: World;
  readonly spec: AppSpec;
  readonly hooks: Hooks;
  readonly home: Site;
  readonly sites: Site[];
  readonly workloads: (Site & { name: string })[];
  /** How many have been given. */
  readonly given = { commands: 0, triggers: 0 };
  #shakenUntil = 0;

  constructor(world: World, spec: AppSpec, timing: WorkloadTiming) {
    this.world = world;
    this.spec = spec;
    this.hooks = hooksIn.get(world)!;
    world.settings.holdingWebhook = !spec.noWebhook;
    const siteIn = (store: Store, cluster?: string) => ({
      store,
      cluster,
      sets: new StatefulSets(store, world.clock, timing),
    });
    this.home = siteIn(world.store);
    const east = spec.second === 'east' ? [siteIn(world.addMember('east').store, 'east')] : [];
    const sites = [this.home, ...east];
    this.sites = sites;
    this.workloads = [
      ...sites.map((site) => ({ ...site, name: 'web' })),
      ...(spec.second === 'db' ? [{ ...this.home, name: 'db' }] : []),
    ];

    for (const { store, name } of this.workloads) {
      this.create(
        kinds.statefulSet,
        merged(aWorkload(name, { replicas: spec.replicas ?? 5 }), { spec: { template: withImage('v1') } }),
        store,
      );
    }
    const isRouted = !!spec.strategy.canary?.traffic;
    for (const { store } of isRouted ? sites : []) {
      this.create(
        kinds.service,
        { metadata: { name: 'web' }, spec: { selector: { tier: 'web' }, ports: [{ port: 80 }] } },
        store,
      );
      if (spec.ingress) this.create(kinds.ingress, { metadata: { name: 'web' }, spec: INGRESS }, store);
      else this.create(gatewayKinds.http, { metadata: { name: 'web' }, spec: { rules: RULES } }, store);
    }
    const topology = {
      trafficType: 'InCluster',
      workloadRef: workloadRef(),
      backend: { name: 'web' },
      routes: [{ name: 'web', ...(spec.ingress && { kind: 'Ingress' }) }],
    };
    if (isRouted) this.create(kusionKinds.topology, { metadata: { name: 'web' }, spec: topology });
    this.create(kusionKinds.strategy, aStrategy(spec.strategy));
    const annotations = {
      ...spec.annotations,
      ...(east.length > 0 && { 'towpath.dev/member-clusters': 'east' }),
    };
    this.create(
      kusionKinds.rollout,
      aBatchRollout({ trafficTopologyRefs: isRouted ? ['web'] : [], ...spec.spec }, annotations),
    );
  }

  create(kind: Kind, object: any, store = this.world.store): any {
    return store.create(kind, { ...object, metadata: { ...object.metadata, namespace: NAMESPACE } });
  }

  get(kind: Kind, name = 'web', store = this.world.store): any {
    return store.get({ kind, namespace: NAMESPACE, name });
  }

  patch(kind: Kind, name: string, patch: object): void {
    this.world.store.merge({ kind, namespace: NAMESPACE, name }, patch);
  }

  delete(kind: Kind, name = 'web'): void {
    this.world.store.delete({ kind, namespace: NAMESPACE, name });
  }

  get rollout(): any {
    return this.get(kusionKinds.rollout);
  }

  get runs(): any[] {
    return this.world.store.all(kusionKinds.run);
  }

  /** Of the newest run. */
  get status(): any {
    return this.runs.at(-1)?.status;
  }

  get activeRun(): any {
    return this.runs.find((run) => !hasEnded(run));
  }

  /** The images of each workload's pods. */
  get images(): string {
    return this.workloads.map(({ sets, name }) => sets.podsOf(name).map(imageOf).join(' ')).join(', ');
  }

  get events(): any[] {
    return this.world.writes.flatMap(({ events = [] }) => events);
  }

  /** The user or an accident is taking pods from a Service. */
  shake(): void {
    this.#shakenUntil = this.world.clock.now + AFTERMATH_MS;
  }

  get isShaken(): boolean {
    return this.world.clock.now < this.#shakenUntil;
  }

  /** Goes through the real holding webhook. Where there is none, the user does the same when the example policy asks. */
  setImage(image: string, only?: string): void {
    for (const { store, name } of this.workloads.filter((each) => !only || each.name === only)) {
      const oldObject = this.get(kinds.statefulSet, name, store);
      if (imageOf(oldObject) === image) continue;
      const object = merged(oldObject, { spec: { template: withImage(image) } });
      const resource = { group: 'apps', version: 'v1', resource: 'statefulsets' };
      applyPatch(object, holdFor({ resource, object, oldObject }, {}));
      store.update(kinds.statefulSet, object);
    }
  }

  scale(replicas: number): void {
    this.shake();
    for (const { store, name } of this.workloads) {
      store.merge({ kind: kinds.statefulSet, namespace: NAMESPACE, name }, { spec: { replicas } });
    }
  }

  /** Like `kubectl annotate`, it does not overwrite a command that is still there. */
  command(command: string, on: 'rollout' | 'run' = 'rollout'): void {
    const object = on === 'run' ? this.activeRun : this.rollout;
    if (!object || object.metadata.annotations?.[COMMAND] !== undefined) return;
    this.patch(kusionKinds[on], object.metadata.name, { metadata: { annotations: { [COMMAND]: command } } });
    this.given.commands++;
  }

  trigger(name = ''): void {
    if (this.rollout.metadata.annotations?.[TRIGGER] !== undefined) return;
    this.patch(kusionKinds.rollout, 'web', { metadata: { annotations: { [TRIGGER]: name } } });
    this.given.triggers++;
  }

  freeze(isOn: boolean): void {
    const block = this.get(shipperKinds.rolloutBlock, 'freeze');
    if (isOn && !block)
      this.create(shipperKinds.rolloutBlock, { metadata: { name: 'freeze' }, spec: { message: 'holiday' } });
    if (!isOn && block) this.world.store.delete(refTo(shipperKinds.rolloutBlock, block));
  }
}
