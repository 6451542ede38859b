import { secondsAfter } from '../../shared/plan/time.ts';
import type { Draft } from './draft.ts';
import { DEPLOYED } from './snapshot.ts';

const TRYING_SECONDS = 60;
const RESTING_SECONDS = 300;

/**
 * Pipelines must not stand still for a change that the server keeps refusing. It is tried for a minute, and then
 * they run for five before they are paused for another try. A new spec is tried at once.
 */
export function isRestingFromChangeTo(draft: Draft, child: string): boolean {
  const { now } = draft.scene;
  const refusal = draft.saved.conditions?.find(
    ({ type, reason, message, observedGeneration }) =>
      type === DEPLOYED &&
      reason === 'WriteRefused' &&
      observedGeneration === draft.object.metadata.generation &&
      [`cannot update ${child}:`, `cannot retire ${child} `].some((opening) => message.startsWith(opening)),
  );
  if (!refusal) return false;
  const begins = secondsAfter(refusal.lastTransitionTime, TRYING_SECONDS);
  const ends = secondsAfter(begins, RESTING_SECONDS);
  if (now >= ends) return false;
  draft.wake(now < begins ? begins : ends);
  if (now >= begins) draft.problem ??= { reason: 'WriteRefused', message: refusal.message };
  return now >= begins;
}
