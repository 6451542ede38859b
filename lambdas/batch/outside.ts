import type { WorkloadStatus } from '../../shared/api/kusionstack/fields.ts';
import { isNamed, titleOf, type Workload } from './estate.ts';

/**
 * Says how a workload has got ahead of its release since `before`, if it has. `released` is how many of its pods
 * may be updated. Nothing can prevent either case, since the workload's own controller decides both.
 */
export function overrun(
  workload: Workload,
  before: WorkloadStatus[] = [],
  released: number,
): string | undefined {
  const { accessor, object, replicas, stableRevision, updatedRevision, updatedReplicas } = workload;
  const last = before.find((each) => isNamed(each, workload));
  if (!last?.stableRevision || last.stableRevision === updatedRevision) return undefined;
  const title = titleOf(workload);
  if (stableRevision === updatedRevision) {
    const wasHeld = replicas === 0 ? accessor.partition(object) > 0 : released < replicas;
    const cause = 'as happens when it is scaled to 0, made again, or its partition is lowered';
    return wasHeld
      ? `${title} could not be held: it now counts revision ${updatedRevision} as stable, ${cause}. Every new pod runs that revision`
      : undefined;
  }
  const hasGrown = last.updatedRevision === updatedRevision && updatedReplicas > (last.updatedReplicas ?? 0);
  const cause = 'as happens when it grows past its partition, or that is lowered';
  return hasGrown && updatedReplicas > released && updatedReplicas <= replicas
    ? `${title} could not be held: it has updated more than the ${released} of its pods that are released, ${cause}`
    : undefined;
}
