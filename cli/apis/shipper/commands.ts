import { isDeepStrictEqual } from 'node:util';
import type { Lineup } from '../../../lambdas/release/lineup.ts';
import { stepsOf } from '../../../lambdas/release/strategy/course.ts';
import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { conditionOf } from '../../../shared/delivery/conditions.ts';
import type { CommandRequest } from '../../../shared/delivery/summary.ts';
import { patch, remove } from '../../../shared/plan/writes.ts';
import type { Order } from '../api.ts';
import { replace } from '../orders.ts';

const UNSEEN = { refused: 'Towpath has yet to make a Release of its latest template' };

export const NOT_IN_SHIPPER = {
  retry: 'an aborted Release is deleted. Apply its template again',
  pause: 'it moves only when promoted, or as towpath.dev/advance says. A RolloutBlock holds it',
  resume: 'it cannot be paused. Use promote, or delete the RolloutBlock that holds it',
};

/** Raises `spec.targetStep`. */
export function promote({ newest, isEdited, isAbortPending }: Lineup, { full }: CommandRequest): Order {
  if (isAbortPending) return { refused: 'an abort is on its way' };
  if (isEdited || !newest) return UNSEEN;
  const { name, release } = newest;
  const steps = stepsOf(newest);
  const { targetStep: from } = release.spec;
  const isReached = release.status?.achievedStep?.step === from;
  if (from >= steps.length - 1 && isReached) return { refused: 'no update is under way' };
  // Or a command that was repeated would pass over a step.
  if (from === steps.length - 1 || (!isReached && !full))
    return { already: `it is on its way to step ${from + 1}/${steps.length}` };

  const targetStep = full ? steps.length - 1 : from + 1;
  const effect = `takes ${name} to step ${targetStep + 1}/${steps.length} (${steps[targetStep]?.name})`;
  return {
    effect,
    writes: patch(shipperKinds.release, release, { spec: { targetStep } }, { reason: effect }),
  };
}

/** Deletes the newest Release, which is all that Shipper means by an abort. */
export function abort({ application, newest, fallback, isEdited, isAbortPending }: Lineup): Order {
  // Deleting another would take down the Release that traffic is going back to.
  if (isAbortPending) return { already: 'its newest Release has been deleted' };
  if (!newest) return UNSEEN;
  if (newest.isComplete) {
    if (isEdited) return UNSEEN;
    if (conditionOf(application.status, 'Aborting')?.reason) return { already: 'it is aborted' };
    return { refused: `no update is under way. Use undo to go back from ${newest.name}` };
  }
  if (!fallback) return { refused: 'it has no complete Release to go back to' };
  const effect = `deletes Release ${newest.name}, and goes back to ${fallback.name}`;
  return {
    effect,
    writes: remove(shipperKinds.release, newest.release, { reason: effect }),
    caveat: isEdited ? 'The template has been edited since, and will get a Release of its own' : undefined,
  };
}

/** Puts an earlier environment back in the template. It gets a new Release, which starts from the first step. */
export function undo(
  { application, versions, newest, fallback, isEdited, isAbortPending }: Lineup,
  { toRevision }: CommandRequest,
): Order {
  if (isAbortPending) return { refused: 'an abort is on its way' };
  if (toRevision === undefined && newest && !newest.isComplete && !isEdited)
    return { refused: `${newest.name} is under way. Use abort` };
  // Or a repeated undo would put back the environment that the first one left.
  const isGoingBack =
    isEdited && isDeepStrictEqual(application.spec.template, fallback?.release.spec.environment);
  if (toRevision === undefined && isGoingBack)
    return { already: `it is on its way back to ${fallback?.name}` };
  const byDefault = isEdited && newest?.isComplete ? newest : fallback;
  const wanted =
    toRevision === undefined ? byDefault : versions.find(({ generation }) => generation === toRevision);
  if (!wanted) {
    if (toRevision === undefined) return { refused: 'it has no earlier Release' };
    return {
      refused: `it has no revision ${toRevision}, only ${versions.map(({ generation }) => generation).join(', ')}`,
    };
  }
  if (wanted === newest && !isEdited) return { already: `its template is that of ${wanted.name}` };
  const effect = `sets the template back to that of ${wanted.name} (revision ${wanted.generation})`;
  return replace(
    shipperKinds.application,
    application,
    '/spec/template',
    wanted.release.spec.environment,
    effect,
  );
}
