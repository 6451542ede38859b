import { hasEnded } from '../../../shared/api/kusionstack/run.ts';
import type { Hold } from '../../../shared/api/towpath/history.ts';
import { waitFor } from '../../../shared/delivery/hold.ts';
import { isAmount, podsFor } from '../../../shared/workloads/arithmetic.ts';
import { find } from '../estate.ts';
import { isOver, type Pass, type Work } from './pass.ts';

/** Why the run may not take the step that it is at. */
export const holdOf = (pass: Pass): Hold | undefined =>
  pass.status.phase === 'Canceling' || hasEnded(pass) ? undefined : pass.permit.holdAt(shareOf(pass));

/** The canary's weight, or else the largest share of a workload's pods that the step updates. */
function shareOf({ run: { spec = {} }, status, estate }: Pass): number {
  const canary = status.canaryStatus && !isOver(status.canaryStatus) ? spec.canary : undefined;
  // A batch gets as far as its breakpoint, which moves nothing. It asks again before it leaves `Pending`.
  if (!canary && !status.batchStatus.records[status.batchStatus.currentBatchIndex]?.state) return 0;
  const targets = (canary ?? spec.batch?.batches?.[status.batchStatus.currentBatchIndex])?.targets ?? [];
  const shares = targets.map((target) => {
    const total = (estate && find(estate, target)?.replicas) ?? 0;
    return total > 0 && isAmount(target.replicas) ? (100 * podsFor(target.replicas, total)) / total : 0;
  });
  return canary?.traffic?.http?.weight ?? Math.max(0, ...shares);
}

export function awaitHold(pass: Pass): Work | undefined {
  const hold = holdOf(pass);
  return hold && { waitingFor: waitFor(hold) };
}
