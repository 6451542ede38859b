import { isControlledBy } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { replicasOf } from '../update.ts';
import type { Live } from '../snapshot.ts';
import type { Version } from '../version.ts';
import { resize } from './resize.ts';

/**
 * For a Rollout that was invalid before any terms were recorded. The stable version still follows the replica count.
 * It shrinks only when it is alone, since nothing is known about the traffic.
 */
export function keepServing({ rollout }: Live, versions: Version[]): Write[] {
  const replicas = replicasOf(rollout);
  const stable = versions.find(({ hash }) => hash === rollout.status?.stableRS);
  if (!stable || !isControlledBy(stable.replicaSet, rollout) || replicas < 0) return [];
  const isAlone = versions.every((version) => version === stable || version.size === 0);
  const hasRisen = replicas > Math.max(stable.sizedFor ?? 0, stable.size);
  return isAlone || hasRisen ? resize({ rollout, replicas }, stable, replicas) : [];
}
