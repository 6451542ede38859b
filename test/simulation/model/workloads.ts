import { KubeError } from '../../../shared/kube/errors.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { controllerOf, controllerReference, refTo, timestamp } from '../../../shared/kube/object.ts';
import type { Clock } from './clock.ts';
import type { Store } from './store.ts';

/** The longest that each takes, in milliseconds. */
export interface WorkloadTiming {
  replicaSetSync: number;
  podStart: number;
}

/** The image of a pod, or of anything with a pod template. */
export const imageOf = ({ spec }: any): string => (spec.template?.spec ?? spec).containers[0].image;

/** Pods of an image named `broken…` never become ready. Those of one named `forbidden…` cannot be created. */
export const canRun = (image: string): boolean => !/^(broken|forbidden)/.test(image);

const readySince = ({ status }: any): number =>
  status?.conditions[0].status === 'True' ? Date.parse(status.conditions[0].lastTransitionTime) : Infinity;

export const isReady = (pod: any): boolean => readySince(pod) < Infinity;

const costOf = ({ metadata }: any): number =>
  Number(metadata.annotations?.['controller.kubernetes.io/pod-deletion-cost'] ?? 0);

/** The ReplicaSet controller, the kubelets and the eviction API. */
export class Workloads {
  /** A disruption budget over every pod: how many must stay ready. */
  minReady = 0;
  /** Available pods that an accident took, and whether their ReplicaSet's status has said so yet. */
  readonly losses: { owner: string; reported: boolean }[] = [];
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #timing: WorkloadTiming;
  readonly #queued = new Set<string>();
  readonly #startsAt = new Map<string, number>();
  readonly #brokenImages = new Set<string>();
  #noStartsUntil = 0;
  #podsMade = 0;

  constructor(store: Store, clock: Clock, timing: WorkloadTiming) {
    this.#store = store;
    this.#clock = clock;
    this.#timing = timing;
    store.listeners.push(({ kind, before, after }) => {
      const { metadata } = after ?? before;
      if (kind === kinds.pod) this.#enqueue(metadata.namespace, controllerOf({ metadata })!.name);
      if (kind !== kinds.replicaSet) return;
      if (!after) for (const pod of this.podsOf(before)) store.delete(refTo(kinds.pod, pod));
      else if (metadata.generation !== before?.metadata.generation)
        this.#enqueue(metadata.namespace, metadata.name);
    });
  }

  podsOf({ metadata }: any): any[] {
    return this.#store.all(kinds.pod).filter((pod) => pod.metadata.ownerReferences[0].uid === metadata.uid);
  }

  availableIn(replicaSet: any): any[] {
    const latest = this.#clock.now - (replicaSet.spec.minReadySeconds ?? 0) * 1000;
    return this.podsOf(replicaSet).filter((pod) => readySince(pod) <= latest);
  }

  /** No pod becomes ready for this long. */
  stall(seconds: number): void {
    this.#noStartsUntil = this.#clock.now + seconds * 1000;
  }

  /** The pod goes with its node, or fails its probe for a while. */
  lose(pod: any, unreadyForSeconds?: number): void {
    if (isReady(pod)) this.losses.push({ owner: controllerOf(pod)!.uid, reported: false });
    if (unreadyForSeconds === undefined) return this.#store.delete(refTo(kinds.pod, pod));
    this.#setReady(pod, 'False');
    this.#start(pod, unreadyForSeconds * 1000);
  }

  /** Its running pods turn unready for good, and no new one becomes ready. */
  breakImage(image: string): void {
    this.#brokenImages.add(image);
    for (const pod of this.#store.all(kinds.pod)) if (imageOf(pod) === image) this.lose(pod, Infinity);
  }

  evict(pod: any): void {
    if (isReady(pod) && this.#store.all(kinds.pod).filter(isReady).length <= this.minReady) {
      throw new KubeError(429, 'The disruption budget has no room', { causes: ['DisruptionBudget'] });
    }
    this.#store.delete(refTo(kinds.pod, pod));
  }

  #enqueue(namespace: string, name: string): void {
    const id = `${namespace}/${name}`;
    if (this.#queued.has(id)) return;
    this.#queued.add(id);
    this.#clock.after(this.#clock.upTo(this.#timing.replicaSetSync), () => {
      this.#queued.delete(id);
      const replicaSet = this.#store.get({ kind: kinds.replicaSet, namespace, name });
      if (replicaSet) this.#sync(replicaSet);
    });
  }

  /** Like the real one, it reports the pods it found before acting, under the generation it has acted on. */
  #sync(replicaSet: any): void {
    const { metadata, spec } = replicaSet;
    const pods = this.podsOf(replicaSet);
    const ready = pods.filter(isReady).length;
    const available = this.availableIn(replicaSet).length;
    const isRefused = spec.replicas > pods.length && imageOf(replicaSet).startsWith('forbidden');

    for (let count = pods.length; count < spec.replicas && !isRefused; count++) this.#createPod(replicaSet);
    const keepersFirst = pods.toSorted(
      (a, b) =>
        Number(isReady(b)) - Number(isReady(a)) ||
        costOf(b) - costOf(a) ||
        readySince(a) - readySince(b) ||
        0,
    );
    for (const pod of keepersFirst.slice(spec.replicas)) this.#store.delete(refTo(kinds.pod, pod));

    const failure = { type: 'ReplicaFailure', status: 'True', reason: 'FailedCreate', message: 'forbidden' };
    this.#store.setStatus(kinds.replicaSet, replicaSet, {
      observedGeneration: metadata.generation,
      replicas: pods.length,
      ...(ready > 0 && { readyReplicas: ready }),
      ...(available > 0 && { availableReplicas: available }),
      ...(isRefused && { conditions: [failure] }),
    });
    for (const loss of this.losses) loss.reported ||= loss.owner === metadata.uid;
    if (ready > available) {
      this.#clock.after(spec.minReadySeconds * 1000, () => this.#enqueue(metadata.namespace, metadata.name));
    }
  }

  #createPod(replicaSet: any): void {
    const { metadata, spec } = replicaSet;
    const pod = this.#store.create(kinds.pod, {
      metadata: {
        ...spec.template.metadata,
        name: `${metadata.name}-${++this.#podsMade}`,
        namespace: metadata.namespace,
        ownerReferences: [controllerReference(kinds.replicaSet, replicaSet)],
      },
      spec: spec.template.spec,
    });
    this.#start(pod, this.#clock.upTo(this.#timing.podStart));
  }

  #start(pod: any, ms: number): void {
    if (!canRun(imageOf(pod)) || this.#brokenImages.has(imageOf(pod))) return;
    const at = this.#clock.now + ms;
    this.#startsAt.set(pod.metadata.uid, at);
    this.#clock.after(ms, () => {
      if (!this.#store.get(refTo(kinds.pod, pod)) || this.#startsAt.get(pod.metadata.uid) !== at) return;
      const stalledFor = this.#noStartsUntil - this.#clock.now;
      if (stalledFor > 0) this.#start(pod, stalledFor);
      else this.#setReady(pod, 'True');
    });
  }

  #setReady(pod: any, status: 'True' | 'False'): void {
    const ready = { type: 'Ready', status, lastTransitionTime: timestamp(new Date(this.#clock.now)) };
    this.#store.setStatus(kinds.pod, pod, { phase: 'Running', conditions: [ready] });
  }
}
