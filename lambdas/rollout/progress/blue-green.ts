import { secondsAfter } from '../../../shared/runtime/time.ts';
import { awaitRun } from '../analysis/verdicts.ts';
import { isFastTracked, normal, pausedFor, type Release, wasResumed } from '../release.ts';
import { isApproved } from '../strategies/blue-green.ts';
import type { Course } from '../strategies/course.ts';
import { pause, promote, type Transition, unpaused, type Wait } from './transition.ts';

/** Preview, approval, switch, promotion. The switch itself is a move, made by the strategy once approved. */
export function advanceBlueGreen(release: Release, course: Course): Transition | Wait {
  const activeHash = course.seen?.blueGreen?.activeSelector;
  if (!isApproved(release, activeHash)) return awaitApproval(release, course, activeHash);
  if (release.status.controllerPause) return { reason: 'the preview is already approved', changes: unpaused };
  if (activeHash !== release.current.hash || course.waitingFor) return { waitingFor: course.waitingFor };
  return (
    awaitRun(release, course, 'PostPromotion') ??
    promote(release, isFastTracked(release) ? 'fast-tracked' : 'the active Service has switched')
  );
}

function awaitApproval(release: Release, course: Course, activeHash?: string): Transition | Wait {
  const { autoPromotionEnabled = true, autoPromotionSeconds = 0 } =
    release.rollout.spec.strategy?.blueGreen ?? {};
  if (isFastTracked(release)) return approve(release, 'it is fast-tracked');
  if (!activeHash && release.stable?.available === 0) return approve(release, 'nothing is serving yet');
  const analysis = awaitRun(release, course, 'PrePromotion');
  if (analysis) return analysis;
  if (wasResumed(release)) return approve(release, 'it was promoted');

  const paused = pausedFor(release, 'BlueGreenPause');
  if (!paused) {
    if (course.move.length > 0 || course.waitingFor) return { waitingFor: course.waitingFor };
    const needsPause = !autoPromotionEnabled || autoPromotionSeconds > 0;
    return needsPause ? pause(release, 'BlueGreenPause') : approve(release, 'it is available');
  }
  if (!autoPromotionEnabled) return { waitingFor: 'a promote command' };
  const until = secondsAfter(paused.startTime, autoPromotionSeconds);
  return until <= release.now
    ? approve(release, 'its wait is over')
    : { waitingFor: 'automatic promotion', until };
}

const approve = ({ rollout, status }: Release, why: string): Transition => ({
  reason: `approve the preview: ${why}`,
  changes: { ...unpaused, blueGreen: { ...status.blueGreen, scaleUpPreviewCheckPoint: true } },
  events: status.controllerPause ? [normal(rollout, 'RolloutResumed', 'The pause is over')] : [],
});
