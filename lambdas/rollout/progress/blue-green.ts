import { secondsAfter } from '../../../shared/plan/time.ts';
import { awaitRun } from '../analysis/verdicts.ts';
import { isFastTracked, normal, pausedFor, type Update, wasResumed } from '../update.ts';
import { isApproved } from '../strategies/blue-green.ts';
import type { Course } from '../strategies/course.ts';
import { pause, promote, type Decision, unpaused, type Wait } from './decision.ts';

/** Preview, approval, switch, promotion. The switch itself is a move, made by the strategy once approved. */
export function advanceBlueGreen(update: Update, course: Course): Decision | Wait {
  const activeHash = course.seen?.blueGreen?.activeSelector;
  if (!isApproved(update, activeHash)) return awaitApproval(update, course, activeHash);
  if (update.status.controllerPause) return { reason: 'the preview is already approved', changes: unpaused };
  if (activeHash !== update.current.hash || course.waitingFor) return { waitingFor: course.waitingFor };
  return (
    awaitRun(update, course, 'PostPromotion') ??
    promote(update, isFastTracked(update) ? 'fast-tracked' : 'the active Service has switched')
  );
}

function awaitApproval(update: Update, course: Course, activeHash?: string): Decision | Wait {
  const { autoPromotionEnabled = true, autoPromotionSeconds = 0 } =
    update.rollout.spec.strategy?.blueGreen ?? {};
  if (isFastTracked(update)) return approve(update, 'it is fast-tracked');
  if (!activeHash && update.stable?.available === 0) return approve(update, 'nothing is serving yet');
  const analysis = awaitRun(update, course, 'PrePromotion');
  if (analysis) return analysis;
  if (wasResumed(update)) return approve(update, 'it was promoted');

  const paused = pausedFor(update, 'BlueGreenPause');
  if (!paused) {
    if (course.move.length > 0 || course.waitingFor) return { waitingFor: course.waitingFor };
    const needsPause = !autoPromotionEnabled || autoPromotionSeconds > 0;
    return needsPause ? pause(update, 'BlueGreenPause') : approve(update, 'it is available');
  }
  if (!autoPromotionEnabled) return { waitingFor: 'a promote command' };
  const until = secondsAfter(paused.startTime, autoPromotionSeconds);
  return until <= update.now
    ? approve(update, 'its wait is over')
    : { waitingFor: 'automatic promotion', until };
}

const approve = ({ rollout, status }: Update, why: string): Decision => ({
  reason: `approve the preview: ${why}`,
  changes: { ...unpaused, blueGreen: { ...status.blueGreen, scaleUpPreviewCheckPoint: true } },
  events: status.controllerPause ? [normal(rollout, 'RolloutResumed', 'The pause is over')] : [],
});
