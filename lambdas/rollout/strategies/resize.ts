import { argoAnnotations } from '../../../shared/api/argo/names.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { edit } from '../../../shared/plan/writes.ts';
import { normal, type Update } from '../update.ts';
import { ownAnnotations, type Version } from '../version.ts';

/**
 * Sets a version's size, on the way to `target`. On arrival it records the replica count that the target
 * came from, which is how a halted update tells a change of that count from an unfinished step.
 */
export function resize(
  update: Pick<Update, 'rollout' | 'replicas'>,
  version: Version,
  size: number,
  target = size,
): Write[] {
  const { name, revision, size: before } = version;
  const isNoted = size === 0 || size !== target || version.sizedFor === update.replicas;
  if (size === before && isNoted) return [];
  // Growing before a shrink has shown in the status would let its stale count pass for new pods.
  if (size > before && !version.settled) return [];

  const annotations = {
    ...(size === target && { [argoAnnotations.desiredReplicas]: String(update.replicas) }),
    ...(size === 0 && { [argoAnnotations.scaleDownDeadline]: null, [ownAnnotations.restartSpare]: null }),
  };
  const changes = { metadata: { annotations }, spec: { replicas: size === 0 ? 0 : size + version.spare } };
  if (size === before) {
    return edit(kinds.replicaSet, version.replicaSet, changes, {
      reason: `note the replica count on ${name}`,
    });
  }
  const message = `Scaled ${size > before ? 'up' : 'down'} ReplicaSet ${name} (revision ${revision}) from ${before} to ${size}`;
  return edit(kinds.replicaSet, version.replicaSet, changes, {
    reason: `scale ${name} from ${before} to ${size}`,
    events: [normal(update.rollout, 'ScalingReplicaSet', message)],
  });
}

/** Resizes only upwards. A version already at its target has the replica count noted. */
export const grow = (update: Update, version: Version, target: number): Write[] =>
  version.size <= target ? resize(update, version, target) : [];

export const shrink = (update: Update, version: Version, target: number): Write[] =>
  version.size > target ? resize(update, version, target) : [];
