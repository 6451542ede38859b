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
import { copy } from '../model/store.ts';
import { demand, type World } from '../model/world.ts';

export const NAMESPACE = 'streams';

const N = 'numaplane.numaproj.io/';
const SCHEDULE = '5,60,20,10';
const { serviceRollout, pipelineRollout } = numaplaneKinds;

export type Action =
  | { service: ServiceOptions }
  | { pipeline: string; edit: PipelineOptions }
  | { pipeline: string; allowDataLoss: boolean }
  | { forcePromote: string }
  | { remove: string }
  | { resumeByHand: string }
  | { strategy: string }
  | { block: boolean };

const refOf = (kind: Kind, name: string) => ({ kind, namespace: NAMESPACE, name });
const rolloutRef = (name: string) => refOf(name === 'buffer' ? serviceRollout : pipelineRollout, name);
const childKind = (name: string) => (name === 'buffer' ? numaflowKinds.service : numaflowKinds.pipeline);

/** Does what people do to a stream, and checks how it all ends. */
export class User {
  readonly #world: World;
  readonly #options = new Map<string, object>();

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
      this.#remove(rolloutRef(action.remove));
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

  /** Good specs then go through unaided, and leave one child each. */
  async finish(): Promise<void> {
    const world = this.#world;
    const { store } = world;
    const pipelines = () => store.all(pipelineRollout).map(({ metadata }): string => metadata.name);
    world.note('mend everything');
    this.act({ block: false });
    if (store.all(kinds.configMap)[0].data.upgradeStrategy === 'misspelt')
      this.act({ strategy: 'progressive' });
    if (store.get(rolloutRef('buffer'))?.metadata.deletionTimestamp) {
      for (const name of pipelines()) this.act({ remove: name });
      await world.run(200);
      demand(!store.get(rolloutRef('buffer')), 'A deleted rollout goes', () => 'buffer is still there');
    }
    const good = { image: 'good', paused: false, sourceOff: false, schedule: SCHEDULE };
    for (const pipeline of pipelines()) this.act({ pipeline, edit: good });
    // A trial service that fails because of a pipeline from before stays failed, so those go first.
    await world.run(200);
    this.act({ service: { version: 'good', schedule: undefined } });
    await world.comeToRest();
    if (store.all(numaflowKinds.pipeline).length > pipelines().length) {
      world.note('wait for what cannot drain to expire');
      await world.run(4 * 3600);
      await world.comeToRest();
    }
    for (const name of ['buffer', ...pipelines()]) this.#checkEnd(name);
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
    if (child?.spec.lifecycle?.desiredPhase) wanted.lifecycle.desiredPhase = 'Running';
    const facts = {
      'is deployed': status.phase === 'Deployed' && !status.upgradeInProgress,
      'has one child, which is promoted':
        others.length === 0 && child?.metadata.labels[`${N}upgrade-state`] === 'promoted',
      'has a child with its spec': isDeepStrictEqual(child?.spec, wanted),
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
