import { argoKinds } from '../../shared/api/argo/kinds.ts';
import type { Kube } from '../../shared/kube/api.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { canaryRollout } from '../support/rollouts.ts';
import { Mirror } from './mirror.ts';

export const PODS = 4;
export const STEPS = [{ setWeight: 25 }, { setWeight: 50 }, { setWeight: 75 }];
/** How many of the benchmark's own requests are under way at once. */
const AT_ONCE = 20;

const isCurrent = ({ metadata, status }) => status?.observedGeneration === String(metadata.generation);
export const isIn = (phase: string) => (rollout) => isCurrent(rollout) && rollout.status.phase === phase;

/** Canaries in a namespace of their own. */
export class Fleet {
  readonly kube: Kube;
  readonly namespace: string;
  readonly names: string[] = [];
  readonly rollouts: Mirror;
  readonly #watching = new AbortController();
  #version = 1;

  constructor(kube: Kube, namespace: string) {
    this.kube = kube;
    this.namespace = namespace;
    this.rollouts = this.mirror(argoKinds.rollout);
  }

  static async of(
    kube: Kube,
    namespace: string,
    size: number,
    adapt = async (_rollout, _fleet: Fleet) => {},
  ) {
    await kube.create(kinds.namespace, { metadata: { name: namespace } });
    const fleet = new Fleet(kube, namespace);
    fleet.names.push(...Array.from({ length: size }, (_, index) => `app-${index}`));
    await inTurns(fleet.names, async (name) => {
      const rollout = canaryRollout(name, { replicas: PODS, steps: STEPS });
      await adapt(rollout, fleet);
      await fleet.create(argoKinds.rollout, rollout);
    });
    await Promise.all(fleet.names.map((name) => fleet.rollouts.until(name, isIn('Healthy'))));
    return fleet;
  }

  mirror(kind): Mirror {
    return new Mirror(this.kube, kind, this.namespace, this.#watching.signal);
  }

  create(kind, object) {
    return this.kube.create(kind, { ...object, metadata: { ...object.metadata, namespace: this.namespace } });
  }

  patch(name: string, patch: object, subresource?: string): Promise<any> {
    const ref = { kind: argoKinds.rollout, namespace: this.namespace, name };
    return this.kube.mergePatch(ref, patch, subresource);
  }

  /** Changes the images, and resolves when each new version has reached the phase. */
  async release(names = this.names, phase = 'Healthy'): Promise<void> {
    const containers = [{ name: 'app', image: `shop:v${++this.#version}` }];
    const reached: Promise<unknown>[] = [];
    await inTurns(names, async (name) => {
      const { metadata, status } = await this.patch(name, { spec: { template: { spec: { containers } } } });
      const isNew = (rollout) =>
        rollout.metadata.generation >= metadata.generation &&
        rollout.status.currentPodHash !== status.currentPodHash;
      reached.push(this.rollouts.until(name, (rollout) => isNew(rollout) && isIn(phase)(rollout)));
    });
    await Promise.all(reached);
  }

  /** The same, and then until the old version's pods have gone. */
  async releaseToTheEnd(names = this.names): Promise<void> {
    await this.release(names);
    await Promise.all(
      names.map((name) => this.rollouts.until(name, ({ status }) => status.replicas === PODS)),
    );
  }

  close(): void {
    this.#watching.abort();
  }
}

export async function inTurns<T>(names: T[], work: (name: T) => Promise<unknown>): Promise<void> {
  const queue = names.values();
  const worker = async () => {
    for (const name of queue) await work(name);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, worker));
}
