import { numaflowKinds } from '../../../shared/api/numaplane/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import {
  change,
  condition,
  type Fault,
  isAskedToPause,
  isHealthy,
  type Move,
  ownedBy,
  partOf,
  serviceOf,
  type Sight,
} from './moves.ts';

export const clamp = (pods: number, { min = 0, max = 50 } = {}): number => Math.min(Math.max(pods, min), max);

/** The bounds apply even to a reduce vertex, which then leaves a partition with no pod. */
export function podsFor(vertex: any): number {
  const { replicas = 1, partitions = 1, scale, udf } = vertex.spec;
  if (isAskedToPause(vertex)) return 0;
  const pods = udf?.groupBy ? partitions : replicas;
  return scale?.disabled ? pods : clamp(pods, scale);
}

/** The user's image runs as a native sidecar. */
export function runVertex(sight: Sight, vertex: any): Move[] {
  const kind = numaflowKinds.vertex;
  const { metadata, spec, status } = vertex;
  const report = (changes: object, fault?: Fault) =>
    change(kind, vertex, 'status', {
      ...status,
      ...changes,
      observedGeneration: metadata.generation,
      conditions: [condition('PodsHealthy', fault)],
    });
  if (!isHealthy(serviceOf(sight, vertex))) return report({}, ['ISBSvcNotHealthy', 'isbsvc not healthy']);

  const image = spec.udf?.container.image;
  const desiredReplicas = podsFor(vertex);
  const names = Array.from({ length: desiredReplicas }, (_, n) =>
    [metadata.name, n, image?.replaceAll(/\W/g, '') ?? 'builtin'].join('-'),
  );
  const live = ownedBy(vertex, sight.pods);
  const kept = live.filter((pod) => names.includes(pod.metadata.name));
  const podSpec = {
    containers: [{ name: 'numa', image: 'numaflow' }],
    initContainers: image && [{ name: 'udf', image, restartPolicy: 'Always' }],
    terminationGracePeriodSeconds: 0,
  };
  const creations = names
    .filter((name) => !live.some((pod) => pod.metadata.name === name))
    .map((name): Move => ({
      op: 'create',
      kind: kinds.pod,
      object: { metadata: partOf(kind, vertex, name, metadata.labels), spec: podSpec },
    }));
  const removals = live
    .filter((pod) => !kept.includes(pod) && !pod.metadata.deletionTimestamp)
    .map((object): Move => ({ op: 'delete', kind: kinds.pod, object }));
  const ready = kept.filter((pod) =>
    pod.status?.conditions?.some((each: any) => each.type === 'Ready' && each.status === 'True'),
  );
  const crashing = kept.find(
    (pod) => pod.status?.initContainerStatuses?.[0]?.state.waiting?.reason === 'CrashLoopBackOff',
  );
  const fault: Fault | undefined = crashing && [
    'PodCrashLoopBackOff',
    `Pod ${crashing.metadata.name} is unhealthy`,
  ];
  return [...creations, ...removals, ...report({ desiredReplicas, readyReplicas: ready.length }, fault)];
}
