import { numaflowKinds, riderKinds } from '../../../shared/api/numaplane/kinds.ts';
import type { Reads } from '../../../shared/kube/api.ts';
import { ConnectionError, KubeError } from '../../../shared/kube/errors.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import type { Kind } from '../../../shared/kube/object.ts';
import { copy } from '../model/store.ts';
import type { World } from '../model/world.ts';

/** What the API server adds to a child: nothing, the defaults of full CRDs, or those and a mutating webhook's. */
export type Habits = 'none' | 'defaults' | 'webhook';

export function addHabits({ store }: World, habits: Habits): void {
  if (habits === 'none') return;
  const [admit, update] = [store.admit.bind(store), store.update.bind(store)];
  let admissions = 0;
  store.update = (kind, object) => update(kind, withDefaults(kind, object));
  store.admit = (kind, object) => {
    const stored = admit(kind, withDefaults(kind, object));
    if (habits !== 'webhook') return stored;
    // It acts only at creation, in fields whose change takes an upgrade, and on a pipeline never twice alike.
    if (kind === numaflowKinds.service && stored.spec.jetstream.persistence)
      stored.spec.jetstream.persistence.storageClassName = 'encrypted';
    if (kind === numaflowKinds.pipeline)
      stored.spec.vertices[1].udf.container.env = [{ name: 'TRACE_ID', value: String(++admissions) }];
    return stored;
  };
}

function withDefaults(kind: Kind, object: any): any {
  const result = copy(object);
  const { spec } = result;
  if (kind === numaflowKinds.service) spec.jetstream.replicas ??= 3;
  if (kind === numaflowKinds.pipeline) {
    spec.lifecycle = { desiredPhase: 'Running', pauseGracePeriodSeconds: 30, ...spec.lifecycle };
    spec.limits ??= { readBatchSize: 500 };
  }
  return result;
}

const TARGETS = { ...numaflowKinds, budget: riderKinds.budget, configMap: kinds.configMap };

export interface Fault {
  of: keyof typeof TARGETS;
  /** Dry runs count as creations. */
  on: 'creations' | 'writes' | 'reads';
  /** With `lost`, a creation happens and its answer does not arrive. */
  answer: 403 | 503 | 'none' | 'lost';
}

const faults = new WeakMap<World, { now?: Fault }>();

export const faultIn = (world: World): Fault | undefined => faults.get(world)?.now;

export function setFault(world: World, fault: Fault | undefined): void {
  faults.get(world)!.now = fault;
}

function strike(world: World, on: Fault['on'], kind: Kind, isDone = false): void {
  const fault = faultIn(world);
  if (fault?.on !== on || TARGETS[fault.of].kind !== kind.kind) return;
  if (on === 'creations' && isDone !== (fault.answer === 'lost')) return;
  throw typeof fault.answer === 'number'
    ? new KubeError(fault.answer, 'a webhook says no')
    : new ConnectionError('No usable answer');
}

export function addFaults(world: World): void {
  const { store } = world;
  const [admit, create] = [store.admit.bind(store), store.create.bind(store)];
  faults.set(world, {});
  world.admission = ({ kind }) => strike(world, 'writes', kind);
  store.admit = (kind, object) => {
    strike(world, 'creations', kind);
    return admit(kind, object);
  };
  store.create = (kind, object) => {
    const stored = create(kind, object);
    strike(world, 'creations', kind, true);
    return stored;
  };
}

export const withFaults = (world: World, reads: Reads): Reads => ({
  ...reads,
  async list(kind, options) {
    strike(world, 'reads', kind);
    return reads.list(kind, options);
  },
});
