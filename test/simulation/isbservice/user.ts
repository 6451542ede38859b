import { isDeepStrictEqual } from 'node:util';
import { numaflowKinds, numaplaneKinds, riderKinds } from '../../../shared/api/numaplane/kinds.ts';
import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { isControlledBy, type Kind, refTo } from '../../../shared/kube/object.ts';
import {
  type PipelineOptions,
  pipelineSpec,
  type ServiceOptions,
  serviceSpec,
  strategyConfig,
} from '../../support/numaflow/manifests.ts';
import { hasBacklog } from '../../support/numaflow/messages.ts';
import { podsFor } from '../../support/numaflow/vertex.ts';
import { copy } from '../model/store.ts';
import { demand, type World } from '../model/world.ts';
import { checkCare } from './care.ts';
import { type Fault, setFault } from './server.ts';

export const NAMESPACE = 'streams';

const N = 'numaplane.numaproj.io/';
const SCHEDULE = '5,60,20,10';
const BY_HAND = 3;
const { serviceRollout, pipelineRollout } = numaplaneKinds;

export type Action =
  | { service: ServiceOptions }
  | { pipeline: string; edit: PipelineOptions }
  | { pipeline: string; allowDataLoss: boolean }
  | { forcePromote: string }
  | { remove: string }
  | { resumeByHand: string }
  | { fault: Fault | null }
  | { serversReady: boolean }
  | { strategy: string }
  | { block: boolean };

const refOf = (kind: Kind, name: string) => ({ kind, namespace: NAMESPACE, name });
const rolloutRef = (name: string) => refOf(name === 'buffer' ? serviceRollout : pipelineRollout, name);
const childKind = (name: string) => (name === 'buffer' ? numaflowKinds.service : numaflowKinds.pipeline);

/** Does what people do to a stream, and checks how it all ends. */
export class User {
  readonly #world: World;
  readonly #options = new Map<string, object>();
  /** The rollouts whose vertex `work` has been scaled by hand. */
  readonly #scaled = new Set<string>();

  constructor(world: World) {
    this.#world = world;
  }

  act(action: Action): void {
    const { store } = this.#world;
    if ('service' in action) {
      this.#apply('buffer', serviceSpec, action.service);
    } else if ('edit' in action) {
      this.#apply(
        action.pipeline,
        (options) => pipelineSpec({ schedule: SCHEDULE, ...options }),
        action.edit,
      );
    } else if ('allowDataLoss' in action) {
      const annotations = { [`${N}allow-data-loss`]: String(action.allowDataLoss) };
      if (store.get(rolloutRef(action.pipeline)))
        store.merge(rolloutRef(action.pipeline), { metadata: { annotations } });
    } else if ('forcePromote' in action) {
      this.#patchChildren(action.forcePromote, 'trial', {
        metadata: { labels: { [`${N}force-promote`]: 'true' } },
      });
    } else if ('resumeByHand' in action) {
      this.#patchChildren(action.resumeByHand, 'promoted', {
        spec: { lifecycle: { desiredPhase: 'Running' } },
      });
    } else if ('remove' in action) {
      this.#scaled.delete(action.remove);
      this.#remove(rolloutRef(action.remove));
    } else if ('fault' in action) {
      setFault(this.#world, action.fault ?? undefined);
    } else if ('serversReady' in action) {
      const annotations = { 'sandbox.towpath.dev/ready': action.serversReady ? null : 'false' };
      for (const pod of store.all(kinds.pod).filter(({ metadata }) => metadata.name.startsWith('isbsvc-')))
        store.merge(refTo(kinds.pod, pod), { metadata: { annotations } });
    } else if ('strategy' in action) {
      this.#remove(refOf(kinds.configMap, 'numaplane'));
      store.create(kinds.configMap, strategyConfig(NAMESPACE, action.strategy));
    } else {
      this.#remove(refOf(shipperKinds.rolloutBlock, 'freeze'));
      if (action.block)
        store.create(shipperKinds.rolloutBlock, {
          metadata: { namespace: NAMESPACE, name: 'freeze' },
          spec: { message: 'Freeze' },
        });
    }
  }

  scaleByHand(): void {
    const { store } = this.#world;
    for (const vertex of store.all(numaflowKinds.vertex).filter(({ spec }) => spec.scale?.disabled)) {
      store.merge(refTo(numaflowKinds.vertex, vertex), { spec: { replicas: BY_HAND } });
      this.#scaled.add(vertex.metadata.name.split('-')[0]);
    }
  }

  #remove(ref: ReturnType<typeof refOf>): void {
    if (this.#world.store.get(ref)) this.#world.store.delete(ref);
  }

  #apply(name: string, specOf: (options: object) => object, changes: object): void {
    const { store } = this.#world;
    const ref = rolloutRef(name);
    const options = { ...this.#options.get(name), ...changes };
    this.#options.set(name, options);
    const object = copy({
      metadata: { namespace: NAMESPACE, name },
      ...store.get(ref),
      spec: specOf(options),
    });
    if (store.get(ref)) store.update(ref.kind, object);
    else store.create(ref.kind, object);
  }

  #children(name: string): any[] {
    const { store } = this.#world;
    const rollout = store.get(rolloutRef(name));
    return store.all(childKind(name)).filter((child) => rollout && isControlledBy(child, rollout));
  }

  #patchChildren(name: string, state: string, patch: object): void {
    for (const child of this.#children(name).filter(
      ({ metadata }) => metadata.labels[`${N}upgrade-state`] === state,
    )) {
      this.#world.store.merge(refTo(childKind(name), child), patch);
    }
  }

  /** Good specs then go through, and leave one child each. Only data that cannot be drained needs the user's word. */
  async finish(): Promise<void> {
    const world = this.#world;
    const { store } = world;
    const pipelines = () => store.all(pipelineRollout).map(({ metadata }): string => metadata.name);
    await checkCare(world);
    world.note('mend everything');
    this.act({ fault: null });
    this.act({ serversReady: true });
    this.act({ block: false });
    if (store.all(kinds.configMap)[0].data.upgradeStrategy === 'misspelt')
      this.act({ strategy: 'progressive' });
    if (store.get(rolloutRef('buffer'))?.metadata.deletionTimestamp) {
      for (const name of pipelines()) this.act({ remove: name });
      await world.run(400);
      demand(!store.get(rolloutRef('buffer')), 'A deleted rollout goes', () => 'buffer is still there');
    }
    const good = { image: 'good', paused: false, sourceOff: false, service: 'buffer', schedule: SCHEDULE };
    for (const pipeline of pipelines()) this.act({ pipeline, edit: good });
    // A trial service that fails because of a pipeline from before stays failed, so those go first.
    await world.run(200);
    this.act({ service: { version: 'good', schedule: undefined } });
    await world.comeToRest();
    const isUnfinished = () =>
      store.all(numaflowKinds.pipeline).length > pipelines().length ||
      ['buffer', ...pipelines()].some((name) => store.get(rolloutRef(name)).status.phase !== 'Deployed');
    if (isUnfinished()) {
      const isDataAtStake = store
        .all(numaflowKinds.vertex)
        .some((each) => hasBacklog(each) && !this.#isFlowing(each));
      demand(isDataAtStake, 'Only data holds an upgrade', () =>
        JSON.stringify(store.get(rolloutRef('buffer')).status),
      );
      world.note('allow the loss of what cannot drain');
      for (const pipeline of pipelines()) this.act({ pipeline, allowDataLoss: true });
      await world.run(4 * 3600);
      await world.comeToRest();
    }
    for (const name of ['buffer', ...pipelines()]) this.#checkEnd(name);
  }

  #verticesOf(pipeline: string): any[] {
    const all = this.#world.store.all(numaflowKinds.vertex);
    return all.filter(({ metadata }) => metadata.ownerReferences[0].name === pipeline);
  }

  #isFlowing({ metadata }: any): boolean {
    const { store } = this.#world;
    const pipeline = store.get(refOf(numaflowKinds.pipeline, metadata.ownerReferences[0].name));
    return (
      pipeline.status.phase === 'Running' && pipeline.metadata.labels[`${N}upgrade-state`] === 'promoted'
    );
  }

  #checkEnd(name: string): void {
    const { store } = this.#world;
    const { spec, status } = store.get(rolloutRef(name));
    const [child, ...others] = this.#children(name);
    const [service] = this.#children('buffer');
    const wanted = copy(
      spec.interStepBufferService?.spec ?? {
        ...spec.pipeline.spec,
        interStepBufferServiceName: service?.metadata.name,
      },
    );
    const actual = copy(child?.spec ?? {});
    // What the server adds, and the phase that a resumption spells out.
    delete actual.limits;
    delete actual.jetstream?.replicas;
    delete actual.jetstream?.persistence?.storageClassName;
    delete actual.vertices?.[1].udf.container.env;
    for (const each of [wanted, actual].filter(({ vertices }) => vertices))
      each.lifecycle = { desiredPhase: 'Running', pauseGracePeriodSeconds: 30, ...each.lifecycle };
    const vertices = this.#verticesOf(child?.metadata.name);
    const facts = {
      'is deployed': status.phase === 'Deployed' && !status.upgradeInProgress,
      'has one child, which is promoted':
        others.length === 0 && child?.metadata.labels[`${N}upgrade-state`] === 'promoted',
      'has a child with its spec': isDeepStrictEqual(actual, wanted),
      'has pods for every vertex': vertices.every((vertex) => podsFor(vertex) > 0),
      'has the size that was set by hand':
        !this.#scaled.has(name) || vertices.some((vertex) => podsFor(vertex) === BY_HAND),
      'has a running child': child?.status.phase === 'Running',
      'reports it healthy': status.conditions.some(
        ({ type, status }: any) => type === 'ChildResourcesHealthy' && status === 'True',
      ),
      'has a budget for its service alone': isDeepStrictEqual(
        store.all(riderKinds.budget).map(({ metadata }) => metadata.name),
        [service?.metadata.name],
      ),
    };
    for (const [fact, holds] of Object.entries(facts))
      demand(holds, `In the end, ${name} ${fact}`, () => JSON.stringify({ status, child }));
  }
}
