import { describeStep } from '../../../lambdas/rollout/strategies/steps.ts';
import {
  isAbortPending,
  storedHoldOf,
  isInvalid,
  isSeen,
  isUpdating,
  revisionOf,
  stepOf,
} from '../../../lambdas/rollout/summary.ts';
import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { isInconclusivePause } from '../../../shared/api/argo/names.ts';
import type { Rollout, RolloutStatus } from '../../../shared/api/argo/rollout.ts';
import { edit, patchStatus } from '../../../shared/plan/writes.ts';
import type { Order, Subject } from '../api.ts';
import { undo } from './undo.ts';

// These write the fields that Argo's own plugin does, but only to the object as it was read.

export const commands: Subject<Rollout>['commands'] = {
  promote: (rollout, { full }) => noUpdate(rollout) ?? (full ? promoteInFull(rollout) : promote(rollout)),
  abort,
  retry(rollout) {
    if (rollout.status?.abort)
      return order(rollout, `starts the update to ${revisionOf(rollout)} again`, {
        status: { abort: false },
      });
    return rollout.status?.abortedAt
      ? { already: 'a retry is on its way' }
      : { refused: 'it is not aborted' };
  },
  pause: (rollout) =>
    rollout.spec.paused
      ? { already: 'it is paused' }
      : order(rollout, 'holds this and any later update until it is resumed', { paused: true }),
  resume(rollout) {
    if (rollout.spec.paused) return order(rollout, 'lifts the manual pause', { paused: false });
    if (!rollout.status?.pauseConditions?.length) return { already: 'it is not paused by hand' };
    return { refused: 'its own strategy has paused it, and promote ends that pause' };
  },
  undo,
};

function order(
  rollout: Rollout,
  effect: string,
  { status, paused }: { status?: RolloutStatus; paused?: boolean },
) {
  const before = rollout.status ?? {};
  const why = { reason: effect };
  return {
    effect,
    // The status goes first, since its guard would not survive the other write.
    writes: [
      ...patchStatus(argoKinds.rollout, rollout, { before, after: { ...before, ...status } }, why),
      ...(paused === undefined ? [] : edit(argoKinds.rollout, rollout, { spec: { paused } }, why)),
    ],
    caveat:
      status && isInvalid(rollout)
        ? 'Its spec is invalid, and the command waits until that is mended'
        : undefined,
  };
}

function noUpdate(rollout: Rollout): Order | undefined {
  if (isUpdating(rollout)) return undefined;
  return {
    refused: isSeen(rollout) ? 'no update is under way' : 'Towpath has yet to act on its latest spec',
  };
}

function promote(rollout: Rollout): Order {
  const { spec, status = {} } = rollout;
  if (status.abort) return { refused: 'the update is aborted. Use retry, or promote --full' };
  if (storedHoldOf(rollout)) return { refused: `it is ${status.message}` };

  const step = stepOf(rollout);
  const revision = revisionOf(rollout);
  const paused = spec.paused ? false : undefined;
  if (status.pauseConditions?.length) {
    const isVerdict = status.pauseConditions.some(isInconclusivePause);
    const what = isVerdict ? 'the pause after an inconclusive verdict' : 'the pause';
    const effect = `ends ${what} ${step ? `at step ${step} of` : 'before the switch to'} ${revision}`;
    return order(rollout, effect, { status: { pauseConditions: undefined }, paused });
  }
  if (spec.paused) return order(rollout, 'lifts the manual pause', { paused });
  if (status.controllerPause || status.promoteFull) return { already: 'a promotion is on its way' };

  const index = status.currentStepIndex ?? 0;
  const running = spec.strategy?.canary?.steps?.[index];
  if (!running) return { refused: 'it is not paused, and has no step to skip' };
  const effect = `skips step ${step} (${describeStep(running)}) of ${revision}`;
  return order(rollout, effect, { status: { currentStepIndex: index + 1 } });
}

function promoteInFull(rollout: Rollout): Order {
  if (isAbortPending(rollout)) return { refused: 'an abort is on its way, and would win' };
  if (rollout.status?.promoteFull && !rollout.spec.paused)
    return { already: 'a full promotion is on its way' };
  const effect = `takes ${revisionOf(rollout)} past all remaining steps, pauses and analyses`;
  const given = order(rollout, effect, {
    status: { promoteFull: true },
    paused: rollout.spec.paused ? false : undefined,
  });
  return storedHoldOf(rollout)
    ? { ...given, caveat: `It waits while it is ${rollout.status?.message}` }
    : given;
}

function abort(rollout: Rollout): Order {
  const { status = {} } = rollout;
  if (!status.stableRS) return { refused: 'it has no stable revision to go back to' };
  if (isSeen(rollout) && !isUpdating(rollout))
    return { refused: `no update is under way. Use undo to go back from ${revisionOf(rollout)}` };
  if (status.abort && !status.promoteFull) return { already: 'it is aborted' };

  // An abort that has been taken in gives way to a full promotion, and a new one does not.
  const changes = { abort: true, abortedAt: undefined };
  const given = order(rollout, 'sends all traffic back to the stable revision', { status: changes });
  if (isSeen(rollout) || !isUpdating(rollout)) return given;
  const caveat =
    'Towpath has yet to act on its latest spec. A new template would start all the same, unless you use --wait';
  return { ...given, caveat };
}
