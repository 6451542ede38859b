import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { hasEnded, type HookOutcome, targetsOf } from '../../../shared/api/kusionstack/run.ts';
import { present } from '../../../shared/api/problems.ts';
import type { Hold } from '../../../shared/api/towpath/history.ts';
import { conditionOf, type FullCondition } from '../../../shared/delivery/conditions.ts';
import { reasonFor } from '../../../shared/delivery/summary.ts';
import { type Plan, type Results, type Write, writeId } from '../../../shared/plan/controller.ts';
import { earliest, secondsAfter } from '../../../shared/plan/time.ts';
import { nextToSettle } from '../../../shared/traffic/settling.ts';
import { replaceStuckPods, statusesOf, targetedBy, type Workload } from '../estate.ts';
import { overrun } from '../outside.ts';
import type { HookCall } from '../perform.ts';
import { cut, saveStatus, saying } from '../status.ts';
import { batchTitle, releasedOf } from './batches.ts';
import { withoutLastCall } from './hooks.ts';
import { isOver, type Pass, recordOf, reporting, runEvent, stating, type Turn, withStatus } from './pass.ts';
import { holdOf } from './share.ts';

const MEMBER_POLL_SECONDS = 10;

/** The status goes first. Its guard then stops every move that rests on a run that has since changed. */
export function conclude({ pass: last, work = {} }: Turn): Plan<HookCall> {
  const { run, estate, now, results } = last;
  const targets = targetsOf(run.spec);
  const workloads = targetedBy(run, estate);
  const noted = withIgnoredFields(workloads.reduce(withOverrun, withEnd(withError(last, work.error))));
  const hold = holdOf(noted);
  const pass = stating(noted, progressing(noted, hold));
  const status = {
    ...pass.status,
    batchStatus: { ...pass.status.batchStatus, currentBatchState: recordOf(pass, 'batch').state },
    targetStatuses: statusesOf(estate, workloads, pass.status.targetStatuses),
  };

  const reason = `record that run ${run.metadata.name} is ${status.phase} ${whereIs(pass)}`;
  const writes = [
    ...saveStatus(kusionKinds.run, run, status, { reason, events: pass.events, now }),
    ...refusedLast(
      [
        ...(work.writes ?? []),
        ...replaceStuckPods(workloads, (message) => runEvent(pass, 'StuckPodReplaced', message)),
      ],
      results,
    ),
  ];
  const [refusal] = writes.flatMap((write) => {
    const refused = results.refusals.get(writeId(write));
    return refused ? `could not ${write.reason}: ${refused.message}` : [];
  });
  const warnings = Object.entries({
    FailedRunStep: refusal && `Towpath ${refusal}`,
    NeedsAttention: work.warning,
  });
  const isStopped = status.phase !== 'Canceling' && !hasEnded(pass) && status.error;
  const polls =
    pass.isBlindToMembers &&
    status.phase !== 'Paused' &&
    !isStopped &&
    targets.some(({ cluster }) => cluster);
  return {
    writes,
    calls: work.calls,
    holds: pass.permit.report(hold),
    wakeAt: earliest(
      work.wakeAt,
      nextToSettle(pass.settling),
      polls ? secondsAfter(now, MEMBER_POLL_SECONDS) : undefined,
    ),
    waitingFor: refusal ? `another try, since Towpath ${refusal}` : (commandAwaited(pass) ?? work.waitingFor),
    terminal: isStopped ? describe(isStopped) : undefined,
    notices: warnings.flatMap(([reason, message]) =>
      message ? { ...runEvent(pass, reason, message, 'Warning'), id: message } : [],
    ),
  };
}

function withError(pass: Pass, error?: HookOutcome): Pass {
  if (!error) return pass;
  const stopped = withStatus(pass, { error: { ...error, message: cut(error.message ?? '') } });
  return reporting(stopped, 'RunStopped', `Stopped ${whereIs(pass)}: ${describe(error)}`, 'Warning');
}

function withEnd(pass: Pass): Pass {
  if (!hasEnded(pass)) return pass;
  const { phase } = pass.status;
  const message = phase === 'Canceled' ? `Canceled ${whereIs(pass)}` : 'Every batch is done';
  return reporting(withoutLastCall(pass), `Run${phase}`, message);
}

/** The moves of one pass do not depend on one another, and a refused one would hold up all that follow it. */
function refusedLast(writes: Write[], { refusals }: Results<unknown>): Write[] {
  // Care and the step may both ask for the same write.
  const ids = writes.map(writeId);
  const distinct = writes.filter((write, index) => ids.indexOf(writeId(write)) === index);
  const rank = (write: Write) => Number(refusals.has(writeId(write)));
  return distinct.toSorted((a, b) => rank(a) - rank(b));
}

const describe = ({ reason, message }: HookOutcome) => message || reason || 'no reason was given';

function whereIs(pass: Pass): string {
  const { canaryStatus: canary, batchStatus } = pass.status;
  const isCanary = canary && !isOver(canary);
  const { state } = (isCanary ? canary : batchStatus.records[batchStatus.currentBatchIndex]) ?? {};
  return `at ${isCanary ? 'the canary' : batchTitle(pass)}${state ? ` (${state})` : ''}`;
}

function commandAwaited(pass: Pass): string | undefined {
  const { phase, error } = pass.status;
  if (phase === 'Canceling' || hasEnded(pass)) return undefined;
  if (error) return `the command retry, skip or cancel. It stopped ${whereIs(pass)}: ${describe(error)}`;
  return phase === 'Paused' ? `the command continue. It is paused ${whereIs(pass)}` : undefined;
}

function progressing({ status: { phase, error } }: Pass, hold?: Hold): FullCondition {
  const not = (reason: string, message: string) => saying('Progressing', false, reason, message);
  if (phase === 'Succeeded') return not('Completed', 'The run has succeeded');
  if (phase === 'Canceled') return not('Canceled', 'The run was canceled');
  if (phase !== 'Canceling' && error) return not('Error', describe(error));
  if (hold) return not(reasonFor(hold, 'Blocked'), hold.message);
  return saying('Progressing', true, 'Running', 'The run is under way');
}

/** Upstream accepts these and does nothing with them either. */
function withIgnoredFields(pass: Pass): Pass {
  const { batch, canary } = pass.run.spec ?? {};
  const routeless = pass.topologies.ok
    ? pass.topologies.value.find(({ spec }) => !spec?.routes?.length)
    : undefined;
  const fields = present({
    'batch.toleration': batch?.toleration,
    "a batch's traffic": batch?.batches?.find(({ traffic }) => traffic),
    'canary.traffic, for a topology with no routes': routeless && canary?.traffic?.http,
    'canary.traffic.http.stableTraffic': canary?.traffic?.http?.stableTraffic,
    "a canary target's replicaSlidingWindow": canary?.targets.find((each) => each.replicaSlidingWindow),
    'canary, for this kind of workload': pass.estate?.accessor.hasCanary === false ? canary : undefined,
  });
  const message = `These have no effect: ${fields.join('; ')}`;
  if (fields.length === 0 || conditionOf(pass.status, 'FieldsIgnored')?.message === message) return pass;
  return reporting(
    stating(pass, saying('FieldsIgnored', true, 'NoEffect', message)),
    'FieldsIgnored',
    message,
    'Warning',
  );
}

function withOverrun(pass: Pass, workload: Workload): Pass {
  const message = overrun(workload, pass.run.status?.targetStatuses, releasedOf(pass, workload));
  return message
    ? reporting(stating(pass, saying('Held', false, 'NotHeld', message)), 'NotHeld', message, 'Warning')
    : pass;
}
