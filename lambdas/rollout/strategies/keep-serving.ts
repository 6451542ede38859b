import { isControlledBy } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/runtime/controller.ts';
import { replicasOf } from '../release.ts';
import type { Observed } from '../snapshot.ts';
import type { Version } from '../version.ts';
import { resize } from './resize.ts';

/**
 * While the spec cannot be acted on, the stable version still follows the replica count, so that a typo does
 * not switch off the autoscaler. It shrinks only when it is alone, since nothing is known about the traffic.
 */
export function keepServing({ rollout }: Observed, versions: Version[]): Write[] {
  const replicas = replicasOf(rollout);
  const stable = versions.find(({ hash }) => hash === rollout.status?.stableRS);
  if (!stable || !isControlledBy(stable.replicaSet, rollout) || replicas < 0) return [];
  const isAlone = versions.every((version) => version === stable || version.size === 0);
  const hasRisen = replicas > Math.max(stable.sizedFor ?? 0, stable.size);
  return isAlone || hasRisen ? resize({ rollout, replicas }, stable, replicas) : [];
}
