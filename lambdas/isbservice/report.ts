import { isObserved, type NumaflowObject } from '../../shared/api/numaplane/numaflow.ts';
import type { PauseTimes } from '../../shared/api/numaplane/status.ts';
import { isTrue } from '../../shared/delivery/conditions.ts';
import { holding } from '../../shared/delivery/hold.ts';
import { refId } from '../../shared/kube/object-set.ts';
import { timestamp } from '../../shared/kube/object.ts';
import type { Plan, Write } from '../../shared/plan/controller.ts';
import { earliest, secondsAfter } from '../../shared/plan/time.ts';
import { patchStatus } from '../../shared/plan/writes.ts';
import type { Draft, Health } from './draft.ts';
import { editionOf } from './edition.ts';
import { CHILD_FAILURES, DEPLOYED, HEALTHY, type Problem, REFUSED } from './snapshot.ts';

/** For what no watch reports: a mended ConfigMap, a change of mind in a webhook, or the end of a pipeline that is not ours. */
export const RECHECK_SECONDS = 20;
const UNWATCHED: (string | undefined)[] = ['InvalidConfig', 'ChildRefused', 'InUse'];

/** The status goes first. It holds the intent, and its guard stops every write that rests on an older spec. */
export function report(planned: Draft): Plan {
  const { object, side, scene } = planned;
  const { moves, refusal } = sendable(planned);
  const draft = withPhase(refusal ? planned.withProblem(refusal) : planned);
  const { problem, stall, waitingFor, afterwards, events } = draft.found;
  const recheckAt = UNWATCHED.includes(problem?.reason ?? stall?.reason)
    ? secondsAfter(scene.now, RECHECK_SECONDS)
    : undefined;
  const saving = patchStatus(
    side.kind,
    object,
    { before: draft.saved, after: draft.status },
    { reason: `record ${object.metadata.name} as ${draft.status.phase}`, events },
  );
  const isRefused = draft.isRefused(saving);
  // A write to the rollout itself would conflict with the one to its status, and needs none before it.
  const toItself = moves.filter(({ target }) => target.kind === side.kind);
  const writes = toItself.length > 0 ? toItself : isRefused ? [] : [...saving, ...moves];
  const mayPass = problem?.reason === 'WriteRefused' || problem?.reason === 'Unreachable';
  return {
    writes,
    wakeAt: earliest(draft.found.wakeAt, recheckAt),
    holds: holding(object, editionOf(object), draft.found.hold),
    terminal: mayPass ? undefined : problem?.message,
    trouble: problem?.reason === 'Unreachable' ? problem.message : undefined,
    waitingFor: problem ? `this to be mended: ${problem.message}` : (waitingFor ?? afterwards),
  };
}

/**
 * Cuts each sequence at a write that has been refused, so that it holds up nothing else, or whose object has
 * already been written to in this pass, so that its guard would fail.
 */
function sendable(draft: Draft): { moves: Write[]; refusal?: Problem } {
  const writes = new Map<string, Write>();
  let refusal: Problem | undefined;
  for (const sequence of draft.found.sequences) {
    for (const write of sequence) {
      // An earlier invocation's refusal stands in the status while the write is tried again.
      refusal ??= draft.refusalOf(write);
      if (draft.isRefused([write]) || writes.has(refId(write.target))) break;
      writes.set(refId(write.target), write);
    }
  }
  return { moves: [...writes.values()], refusal };
}

function withPhase(start: Draft): Draft {
  const { problem, stall, failure, waitingFor } = start.found;
  const seen = start.withStatus({ observedGeneration: start.object.metadata.generation });
  const draft = problem?.write
    ? seen.withCondition(REFUSED, ['True', problem.reason, problem.write])
    : seen.withStatus({ conditions: seen.status.conditions?.filter(({ type }) => type !== REFUSED) });
  const pending = draft.withStatus({ phase: 'Pending', message: 'Progressing' });
  const failed = ({ reason, message }: { reason: string; message: string }) => {
    const after = draft
      .withStatus({ phase: 'Failed', message })
      .withCondition(DEPLOYED, ['False', reason, message]);
    return after.isNews(DEPLOYED) ? after.withStatus({ lastFailureTime: timestamp(draft.scene.now) }) : after;
  };
  const warned = (after: Draft, reason: string, message: string) =>
    after.isNews(DEPLOYED) ? after.telling(reason, message, 'Warning') : after;

  if (problem) return warned(failed(problem), 'ReconcileFailed', problem.message);
  if (stall)
    return warned(
      pending.withCondition(DEPLOYED, ['False', stall.reason, stall.message]),
      stall.reason,
      stall.message,
    );
  if (waitingFor || draft.status.upgradeInProgress) {
    const conditions = draft.status.conditions?.filter(
      (each) => each.type !== DEPLOYED || each.status === 'True',
    );
    return pending.withStatus({ conditions });
  }
  if (failure) return failed(failure);
  const deployed = draft
    .withStatus({ phase: 'Deployed', message: 'Deployed' })
    .withCondition(DEPLOYED, ['True', 'Successful', 'Successful']);
  // Upstream's spelling, which users' alerts may match.
  return draft.saved.phase === 'Deployed'
    ? deployed
    : deployed.telling('ReconcilationSuccessful', 'Deployed');
}

/**
 * Reports on the promoted child, with a Warning for each new failure.
 * @param isStarting Whether the cause is a service whose servers are not yet ready, as at every start and restart.
 */
export function withHealth(start: Draft, child: NumaflowObject, health: Health, isStarting: boolean): Draft {
  const [status, reason, message] = health;
  const noted = start.withCondition(HEALTHY, health);
  const draft = status === 'False' ? noted.waitingLater(`a healthy child: ${message}`) : noted;
  if (!CHILD_FAILURES.includes(reason)) return draft;
  const isWorthTelling = draft.isNews(HEALTHY) && (isTrue(draft.saved, HEALTHY) || !isStarting);
  const told = isWorthTelling ? draft.telling(reason, message, 'Warning') : draft;
  if (child.status?.phase !== 'Failed' || !isObserved(child)) return told;
  return isStarting
    ? told.waiting(`its service to be ready: ${message}`)
    : told.with({ failure: { reason, message } });
}

/** Stamps the beginning or the end of a pause, going by the condition that was last saved for it. */
export function pauseTimes(
  draft: Draft,
  type: string,
  isPaused: boolean,
  times?: PauseTimes,
): PauseTimes | undefined {
  if (isTrue(draft.saved, type) === isPaused) return times;
  return { ...times, [isPaused ? 'lastPauseBeginTime' : 'lastPauseEndTime']: timestamp(draft.scene.now) };
}
