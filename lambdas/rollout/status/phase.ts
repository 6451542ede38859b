import type { RolloutStatus } from '../../../shared/api/argo/rollout.ts';
import { conditionOf } from '../../../shared/delivery/conditions.ts';
import { isRestartPending } from '../restart.ts';
import { syncEphemeralMetadata } from '../revisions/ephemeral-metadata.ts';
import type { Course } from '../strategies/course.ts';
import { isPromoted, type Update } from '../update.ts';

type Phase = Pick<RolloutStatus, 'phase' | 'message'>;

/** The summary that the kubectl plugin and Argo CD show. They and their users match on these exact words. */
export function phaseOf(update: Update, status: RolloutStatus, course: Course): Phase {
  const progressing = conditionOf(status, 'Progressing');
  if (progressing?.status === 'False') {
    return { phase: 'Degraded', message: `${progressing.reason}: ${progressing.message}` };
  }
  if (course.noPodsSelected)
    return { phase: 'Degraded', message: `NoPodsSelected: ${course.noPodsSelected}` };
  // The latest reason, since an inconclusive verdict holds a timed pause beyond its end.
  const pause =
    update.hold?.message ??
    (update.rollout.spec.paused ? 'manually paused' : status.pauseConditions?.at(-1)?.reason);
  if (pause) return { phase: 'Paused', message: pause };
  const handover = course.isHandingOver ? 'waiting for post-promotion verification to complete' : undefined;
  const message = unfinished(update, status) ?? handover;
  return { phase: message ? 'Progressing' : 'Healthy', message };
}

function unfinished(update: Update, status: RolloutStatus): string | undefined {
  const { strategy } = update.rollout.spec;
  const { replicas = 0, updatedReplicas = 0, availableReplicas = 0, blueGreen } = status;
  if (isRestartPending(update.rollout, status)) return 'rollout is restarting';
  const isRelabelling = isPromoted(update) && syncEphemeralMetadata(update, update.current).length > 0;
  if (updatedReplicas < update.replicas || isRelabelling) return 'more replicas need to be updated';
  if (availableReplicas < updatedReplicas) return 'updated replicas are still becoming available';

  if (!strategy?.blueGreen) {
    const isBasic = !strategy?.canary?.trafficRouting;
    if (isBasic && replicas > updatedReplicas) return 'old replicas are pending termination';
    return isPromoted(update) ? undefined : 'waiting for all steps to complete';
  }
  if (blueGreen?.activeSelector !== status.currentPodHash) return 'active service cutover pending';
  if (isPromoted(update)) return undefined;
  const analysis = blueGreen?.postPromotionAnalysisRunStatus?.status;
  return strategy.blueGreen.postPromotionAnalysis && analysis !== 'Successful'
    ? 'waiting for analysis to complete'
    : 'waiting for post-promotion verification to complete';
}
