// The parts of Kubernetes that a Release needs and a Rollout does not. Each acts a while after the change it follows.

import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { controllerReference, type Kind, refTo } from '../../../shared/kube/object.ts';
import type { Clock } from '../model/clock.ts';
import { hasLabels, type Store } from '../model/store.ts';
import { isReady } from '../model/workloads.ts';

const { release, installationTarget, capacityTarget, trafficTarget } = shipperKinds;
const OWNED = [
  release,
  installationTarget,
  capacityTarget,
  trafficTarget,
  kinds.configMap,
  kinds.service,
  kinds.deployment,
  kinds.replicaSet,
  kinds.endpointSlice,
];

export const LAG_MS = 400;

function follow(store: Store, clock: Clock, matters: (kind: Kind, after: any) => boolean, sync: () => void) {
  let isDue = false;
  store.listeners.push(({ kind, after }) => {
    if (isDue || !matters(kind, after)) return;
    isDue = true;
    clock.after(clock.upTo(LAG_MS), () => {
      isDue = false;
      sync();
    });
  });
}

export function collectGarbage(store: Store, clock: Clock): void {
  const gone = new Set<string>();
  store.listeners.push(({ before, after }) => after || gone.add(before.metadata.uid));
  const isOrphan = ({ metadata }: any) => metadata.ownerReferences?.every(({ uid }: any) => gone.has(uid));
  follow(
    store,
    clock,
    (kind, after) => kind !== kinds.pod && (!after || isOrphan(after)),
    () => {
      for (const kind of OWNED)
        for (const orphan of store.all(kind).filter(isOrphan)) store.delete(refTo(kind, orphan));
    },
  );
}

/** As with the real controller, a status can have the new generation and the old counts. */
export function runDeployments(store: Store, clock: Clock): void {
  follow(
    store,
    clock,
    (kind) => [kinds.deployment.kind, kinds.replicaSet.kind].includes(kind.kind),
    () => {
      for (const deployment of store.all(kinds.deployment)) {
        const { metadata, spec } = deployment;
        const own = { namespace: metadata.namespace, name: `${metadata.name}-${metadata.uid}` };
        const ref = { kind: kinds.replicaSet, ...own };
        const ownerReferences = [controllerReference(kinds.deployment, deployment)];
        const { status } = store.get(ref)
          ? store.merge(ref, { spec: { replicas: spec.replicas } })
          : store.create(kinds.replicaSet, { metadata: { ...own, ownerReferences }, spec });
        store.setStatus(kinds.deployment, deployment, { ...status, observedGeneration: metadata.generation });
      }
    },
  );
}

export function listEndpoints(store: Store, clock: Clock): void {
  follow(
    store,
    clock,
    (kind) => [kinds.pod.kind, kinds.service.kind].includes(kind.kind),
    () => {
      for (const service of store.all(kinds.service)) {
        const { namespace, uid, labels } = service.metadata;
        const endpoints = store
          .all(kinds.pod)
          .filter((pod) => hasLabels(pod, service.spec.selector))
          .map((pod) => ({ conditions: { ready: isReady(pod) }, targetRef: { name: pod.metadata.name } }));
        const ref = { kind: kinds.endpointSlice, namespace, name: uid };
        const ownerReferences = [controllerReference(kinds.service, service)];
        if (store.get(ref)) store.merge(ref, { endpoints });
        else
          store.create(ref.kind, { metadata: { namespace, name: uid, labels, ownerReferences }, endpoints });
      }
    },
  );
}
