import { kinds } from '../../../shared/kube/kinds.ts';
import { controllerReference, refTo } from '../../../shared/kube/object.ts';
import type { Clock } from '../model/clock.ts';
import { hasLabels, type Store } from '../model/store.ts';
import { canRun, imageOf, isReady, type WorkloadTiming } from '../model/workloads.ts';

const REVISION = 'controller-revision-hash';

/** The StatefulSet controller, with ordered pods, and the EndpointSlice controller. A revision is named by its image. */
export class StatefulSets {
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #timing: WorkloadTiming;
  #isQueued = false;

  constructor(store: Store, clock: Clock, timing: WorkloadTiming) {
    this.#store = store;
    this.#clock = clock;
    this.#timing = timing;
    store.listeners.push(({ kind }) => {
      if (this.#isQueued || ![kinds.statefulSet, kinds.pod, kinds.service].includes(kind)) return;
      this.#isQueued = true;
      clock.after(clock.upTo(timing.replicaSetSync), () => this.#syncAll());
    });
  }

  /** In the order of their ordinals. */
  podsOf(name: string): any[] {
    return this.#store
      .all(kinds.pod)
      .filter(({ metadata }) => metadata.ownerReferences[0].name === name)
      .sort((a, b) => ordinalOf(a) - ordinalOf(b));
  }

  readyBehind(service: string): any[] {
    const selector = this.#store.all(kinds.service).find(({ metadata }) => metadata.name === service)
      ?.spec.selector;
    return this.#store.all(kinds.pod).filter((pod) => selector && hasLabels(pod, selector) && isReady(pod));
  }

  #syncAll(): void {
    this.#isQueued = false;
    const store = this.#store;
    const sets = store.all(kinds.statefulSet);
    for (const pod of store.all(kinds.pod)) {
      const isOwned = sets.some(({ metadata }) => metadata.uid === pod.metadata.ownerReferences[0].uid);
      if (!isOwned) store.delete(refTo(kinds.pod, pod));
    }
    for (const set of sets) this.#sync(set);

    for (const slice of store.all(kinds.endpointSlice)) {
      if (!store.get(refTo(kinds.service, slice))) store.delete(refTo(kinds.endpointSlice, slice));
    }
    for (const service of store.all(kinds.service)) {
      const { name, namespace } = service.metadata;
      const metadata = { name, namespace, labels: { 'kubernetes.io/service-name': name } };
      const endpoints = this.readyBehind(name).map((pod) => ({ targetRef: { name: pod.metadata.name } }));
      const ref = refTo(kinds.endpointSlice, service);
      if (store.get(ref)) store.merge(ref, { endpoints });
      else store.create(ref.kind, { metadata, endpoints });
    }
  }

  #sync(set: any): void {
    const { replicas } = set.spec;
    const updateRevision = imageOf(set);
    let currentRevision = set.status?.currentRevision ?? updateRevision;
    this.#act(set, currentRevision);

    const pods = this.podsOf(set.metadata.name);
    const count = (revision: string) => pods.filter((pod) => imageOf(pod) === revision).length;
    const ready = pods.filter(isReady).length;
    if ([pods.length, ready, count(updateRevision)].every((each) => each === replicas))
      currentRevision = updateRevision;
    this.#store.setStatus(kinds.statefulSet, set, {
      observedGeneration: set.metadata.generation,
      currentRevision,
      updateRevision,
      replicas: pods.length,
      readyReplicas: ready,
      availableReplicas: ready,
      currentReplicas: count(currentRevision),
      updatedReplicas: count(updateRevision),
    });
  }

  /** One step, and none while a pod is unready. */
  #act(set: any, currentRevision: string): void {
    const partition = set.spec.updateStrategy?.rollingUpdate?.partition ?? 0;
    const pods = this.podsOf(set.metadata.name);
    for (let ordinal = 0; ordinal < set.spec.replicas; ordinal++) {
      const pod = pods.find((each) => ordinalOf(each) === ordinal);
      if (!pod) return this.#createPod(set, ordinal, ordinal < partition ? currentRevision : imageOf(set));
      if (!isReady(pod)) return;
    }
    const doomed = pods.findLast(
      (pod) =>
        ordinalOf(pod) >= set.spec.replicas || (ordinalOf(pod) >= partition && imageOf(pod) !== imageOf(set)),
    );
    if (doomed) this.#store.delete(refTo(kinds.pod, doomed));
  }

  #createPod(set: any, ordinal: number, image: string): void {
    const { name, namespace } = set.metadata;
    const pod = this.#store.create(kinds.pod, {
      metadata: {
        name: `${name}-${ordinal}`,
        namespace,
        labels: { ...set.spec.template.metadata.labels, [REVISION]: image },
        ownerReferences: [controllerReference(kinds.statefulSet, set)],
      },
      spec: { containers: [{ image }] },
    });
    if (!canRun(image)) return;
    this.#clock.after(this.#clock.upTo(this.#timing.podStart), () => {
      if (this.#store.get(refTo(kinds.pod, pod))?.metadata.uid !== pod.metadata.uid) return;
      const ready = { type: 'Ready', status: 'True', lastTransitionTime: pod.metadata.creationTimestamp };
      this.#store.setStatus(kinds.pod, pod, { conditions: [ready] });
    });
  }
}

const ordinalOf = ({ metadata }: any): number => Number(metadata.name.split('-').at(-1));
