import type { Pod, ReplicaSet } from '../../shared/api/core.ts';
import { isControlledBy } from '../../shared/kube/object.ts';

/** The pods that a ReplicaSet counts: its own, and neither finished nor terminating. */
export const podsOf = (pods: Pod[] | undefined, replicaSet: ReplicaSet): Pod[] =>
  (pods ?? []).filter(
    (pod) =>
      isControlledBy(pod, replicaSet) &&
      !pod.metadata.deletionTimestamp &&
      !['Succeeded', 'Failed'].includes(pod.status?.phase ?? ''),
  );

export function isAvailable(pod: Pod, { spec }: ReplicaSet, now: Date): boolean {
  const ready = pod.status?.conditions?.find(({ type, status }) => type === 'Ready' && status === 'True');
  if (!ready || !spec.minReadySeconds) return Boolean(ready);
  return Date.parse(ready.lastTransitionTime ?? '') + spec.minReadySeconds * 1000 <= now.getTime();
}
