import { isObserved, type NumaflowObject } from '../../shared/api/numaplane/numaflow.ts';
import type { PauseTimes } from '../../shared/api/numaplane/status.ts';
import { timestamp } from '../../shared/kube/object.ts';
import { refId } from '../../shared/kube/object-set.ts';
import type { Plan, Write } from '../../shared/plan/controller.ts';
import { secondsAfter } from '../../shared/plan/time.ts';
import { patchStatus } from '../../shared/plan/writes.ts';
import type { Draft, Health } from './draft.ts';
import { DEPLOYED } from './snapshot.ts';

/** For what no watch reports: a mended ConfigMap, a change of mind in a webhook, or the end of a pipeline that is not ours. */
export const RECHECK_SECONDS = 20;
const UNWATCHED: (string | undefined)[] = ['InvalidConfig', 'ChildRefused', 'InUse'];

const HEALTHY = 'ChildResourcesHealthy';

/** The status goes first. It holds the intent, and its guard stops every write that rests on an older spec. */
export function report(draft: Draft): Plan {
  const { object, side, scene } = draft;
  const moves = sendable(draft);
  setPhase(draft);
  if (UNWATCHED.includes(draft.problem?.reason ?? draft.held?.reason)) {
    draft.wake(secondsAfter(scene.now, RECHECK_SECONDS));
  }
  const saving = patchStatus(
    side.kind,
    object,
    { before: draft.saved, after: draft.status },
    { reason: `record ${object.metadata.name} as ${draft.status.phase}`, events: draft.events },
  );
  const isRefused = draft.isRefused(saving);
  // A write to the rollout itself would conflict with the one to its status, and needs none before it.
  const toItself = moves.filter(({ target }) => target.kind === side.kind);
  const writes = toItself.length > 0 ? toItself : isRefused ? [] : [...saving, ...moves];
  const { problem, wakeAt, waitingFor, afterwards } = draft;
  const mayPass = problem?.reason === 'WriteRefused' || problem?.reason === 'Unreachable';
  return {
    writes,
    wakeAt,
    terminal: mayPass ? undefined : problem?.message,
    trouble: problem?.reason === 'Unreachable' ? problem.message : undefined,
    waitingFor: problem ? `this to be mended: ${problem.message}` : (waitingFor ?? afterwards),
  };
}

/**
 * Cuts each sequence at a write that has been refused, so that it holds up nothing else, or whose object has
 * already been written to in this pass, so that its guard would fail.
 */
function sendable(draft: Draft): Write[] {
  const writes = new Map<string, Write>();
  for (const sequence of draft.sequences) {
    for (const write of sequence) {
      // An earlier invocation's refusal stands in the status while the write is tried again.
      const message = draft.refusalOf(write);
      if (message) draft.problem ??= { reason: 'WriteRefused', message };
      if (draft.isRefused([write]) || writes.has(refId(write.target))) break;
      writes.set(refId(write.target), write);
    }
  }
  return [...writes.values()];
}

function setPhase(draft: Draft): void {
  const { status, problem, held, failure, events } = draft;
  status.observedGeneration = draft.object.metadata.generation;
  if (problem) {
    Object.assign(status, { phase: 'Failed', message: problem.message });
    if (!draft.setCondition(DEPLOYED, ['False', problem.reason, problem.message])) return;
    status.lastFailureTime = timestamp(draft.scene.now);
    events.push(draft.event('ReconcileFailed', problem.message, 'Warning'));
  } else if (held) {
    Object.assign(status, { phase: 'Pending', message: 'Progressing' });
    if (!draft.setCondition(DEPLOYED, ['False', held.reason, held.message])) return;
    events.push(draft.event(held.reason, held.message, 'Warning'));
  } else if (draft.waitingFor || status.upgradeInProgress) {
    Object.assign(status, { phase: 'Pending', message: 'Progressing' });
    status.conditions = status.conditions?.filter((each) => each.type !== DEPLOYED || each.status === 'True');
  } else if (failure) {
    Object.assign(status, { phase: 'Failed', message: failure.message });
    if (draft.setCondition(DEPLOYED, ['False', failure.reason, failure.message]))
      status.lastFailureTime = timestamp(draft.scene.now);
  } else {
    Object.assign(status, { phase: 'Deployed', message: 'Deployed' });
    draft.setCondition(DEPLOYED, ['True', 'Successful', 'Successful']);
    // Upstream's spelling, which users' alerts may match.
    if (draft.saved.phase !== 'Deployed') events.push(draft.event('ReconcilationSuccessful', 'Deployed'));
  }
}

/**
 * Reports on the promoted child, with a Warning for each new failure.
 * @param isStarting Whether the cause is a service whose servers are not yet ready, as at every start and restart.
 */
export function reportHealth(draft: Draft, child: NumaflowObject, health: Health, isStarting: boolean): void {
  const [status, reason, message] = health;
  const wasHealthy = draft.saved.conditions?.some((each) => each.type === HEALTHY && each.status === 'True');
  const isNew = draft.setCondition(HEALTHY, health);
  if (status === 'False') draft.afterwards ??= `a healthy child: ${message}`;
  if (!reason.endsWith('Failed')) return;
  if (isNew && (wasHealthy || !isStarting)) draft.events.push(draft.event(reason, message, 'Warning'));
  if (child.status?.phase !== 'Failed' || !isObserved(child)) return;
  if (isStarting) draft.wait(`its service to be ready: ${message}`);
  else draft.failure = { reason, message };
}

/** Stamps the beginning or the end of a pause, going by the condition that was last saved for it. */
export function pauseTimes(
  draft: Draft,
  type: string,
  isPaused: boolean,
  times?: PauseTimes,
): PauseTimes | undefined {
  const wasPaused =
    draft.saved.conditions?.some((each) => each.type === type && each.status === 'True') ?? false;
  if (wasPaused === isPaused) return times;
  return { ...times, [isPaused ? 'lastPauseBeginTime' : 'lastPauseEndTime']: timestamp(draft.scene.now) };
}
