import { conditionOf } from '../../shared/delivery/conditions.ts';
import { type KubeObject, refTo } from '../../shared/kube/object.ts';
import { writeId } from '../../shared/plan/controller.ts';
import { secondsAfter } from '../../shared/plan/time.ts';
import type { Draft, Tried } from './draft.ts';
import { DEPLOYED, REFUSED } from './snapshot.ts';

const TRYING_SECONDS = 60;
const RESTING_SECONDS = 300;

/**
 * Pipelines must not stand still for a change that the server keeps refusing. It is tried for a minute, and then
 * they run for five before they are paused for another try. A new spec is tried at once.
 * Also returns whether it is resting.
 */
export function restFromChangeTo<D extends Draft>(draft: D, child: KubeObject): Tried<D> {
  const { now } = draft.scene;
  const write = writeId({ op: 'patch', target: refTo(draft.side.childKind, child) });
  const refusal = conditionOf(draft.saved, DEPLOYED);
  const isOfThisSpec = refusal?.observedGeneration === draft.object.metadata.generation;
  if (!refusal || !isOfThisSpec || conditionOf(draft.saved, REFUSED)?.message !== write)
    return [draft, false];
  const begins = secondsAfter(refusal.lastTransitionTime, TRYING_SECONDS);
  const ends = secondsAfter(begins, RESTING_SECONDS);
  if (now >= ends) return [draft, false];
  if (now < begins) return [draft.waking(begins), false];
  return [draft.waking(ends).withProblem({ reason: 'WriteRefused', message: refusal.message, write }), true];
}
