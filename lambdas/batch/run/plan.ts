import { conditionOf } from '../../../shared/api/condition-list.ts';
import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { kusionFinalizers } from '../../../shared/api/kusionstack/names.ts';
import { hasEnded, type Outcome, type Run, targetsOf } from '../../../shared/api/kusionstack/run.ts';
import { present } from '../../../shared/api/problems.ts';
import { timestamp } from '../../../shared/kube/object.ts';
import { type Plan, type Results, type Write, writeId } from '../../../shared/runtime/controller.ts';
import { earliest, secondsAfter } from '../../../shared/runtime/time.ts';
import { withFinalizer } from '../../../shared/runtime/writes.ts';
import { isNamed, replaceStuckPods, statusesOf } from '../estate.ts';
import type { HookCall } from '../perform.ts';
import type { RunView } from '../snapshot.ts';
import { cut, saveStatus, stating, type Verdict } from '../status.ts';
import { batchTitle, finalize, runBatches } from './batches.ts';
import { removeCanary, restartIfSpent, runCanary, tendCanary } from './canary.ts';
import { carryOut, type Mailbox, nextCommand, refuseCommands } from './commands.ts';
import { endIdleGates, gateProblem } from './gate.ts';
import { forgetLastCall } from './hooks.ts';
import { type Hold, isOver, making, type Pass, report, runEvent, stop, together } from './pass.ts';

const MEMBER_POLL_SECONDS = 10;

const protect = (run: Run, isWanted: boolean) =>
  withFinalizer(kusionKinds.run, run, kusionFinalizers.protection, isWanted);

export function tidyEnded(run: Run): Write[] {
  const refusing = refuseCommands({ kind: kusionKinds.run, object: run }, run);
  return refusing.length > 0 ? refusing : protect(run, false);
}

/** For a run that has not ended. `others` are more places in which its commands may be written. */
export function planRun(
  view: RunView,
  now: Date,
  results: Results<Outcome>,
  others: Mailbox[] = [],
): Plan<HookCall> {
  const { run } = view;
  const protecting = run.metadata.deletionTimestamp ? [] : protect(run, true);
  if (protecting.length > 0) return { writes: protecting };
  const command = nextCommand(run, [{ kind: kusionKinds.run, object: run }, ...others]);
  if ('writes' in command) return command;

  const pass = begin(view, now, results);
  if (command.taken) carryOut(pass, command.taken);
  if (run.metadata.deletionTimestamp) pass.status.phase = 'Canceling';
  return conclude(pass, (pass.status.phase === 'Canceling' ? cancel(pass) : proceed(pass)) ?? {});
}

function begin(view: RunView, now: Date, results: Results<Outcome>): Pass {
  const { spec = {}, status: saved = {} } = view.run;
  const status = structuredClone(saved);
  const { currentBatchIndex = 0, records: known = [] } = status.batchStatus ?? {};
  const count = Math.max(spec.batch?.batches?.length ?? 0, known.filter(({ state }) => state).length);
  const records = Array.from({ length: count }, (_, index) => known[index] ?? { index });
  const pass: Pass = {
    ...view,
    now,
    results,
    events: [],
    status: { ...status, batchStatus: { currentBatchIndex, records } },
  };

  if (spec.canary && !saved.batchStatus) pass.status.canaryStatus = {};
  if (!saved.phase) report(pass, 'RunStarted', `Started, with ${count} ${count === 1 ? 'batch' : 'batches'}`);
  // Upstream passes through more phases, each for an instant.
  if (saved.phase === 'Pausing') pass.status.phase = 'Paused';
  else if (saved.phase !== 'Paused' && saved.phase !== 'Canceling') pass.status.phase = 'Progressing';
  return pass;
}

/** It rolls nothing back, and an error does not stop it. */
function cancel(pass: Pass): Hold | undefined {
  const hold = together([removeCanary(pass), making(endIdleGates(pass))]) ?? finalize(pass);
  if (!hold) pass.status.phase = 'Canceled';
  return hold;
}

function proceed(pass: Pass): Hold | undefined {
  const { estate, status } = pass;
  const { canaryStatus: canary } = status;
  if (!estate || pass.problem) return advance(pass);

  if (canary) restartIfSpent(pass, estate, canary);
  const hold = advance(pass);
  if (hold?.error) return hold;
  return together([hold, canary && tendCanary(pass, estate, canary), making(endIdleGates(pass))]);
}

/** The reasons to stand still, in order of precedence, and then the steps. */
function advance(pass: Pass): Hold | undefined {
  const { estate, status, problem, topologies, freeze } = pass;
  if (status.error || status.phase === 'Paused') return undefined;
  if (!estate || problem) return stop(`the run is invalid: ${problem}`);
  if (!topologies.ok) return { waitingFor: `its topologies to be ready: ${topologies.problem}` };
  if (freeze) return { waitingFor: `the freeze to end: ${freeze}` };

  const canary = status.canaryStatus;
  const hasBegun = (canary ?? status.batchStatus.records[0])?.state;
  const badGate = hasBegun ? undefined : gateProblem(pass);
  if (badGate) return stop(badGate);
  if (canary && !estate.accessor.hasCanary && !isOver(canary)) {
    Object.assign(canary, { state: 'Succeeded', finishTime: timestamp(pass.now) });
  }
  return (canary && runCanary(pass, estate, canary)) ?? runBatches(pass, estate);
}

/** The status goes first. Its guard then stops every move that rests on a run that has since changed. */
function conclude(pass: Pass, hold: Hold): Plan<HookCall> {
  const { run, status, estate, now, results } = pass;
  if (hold.error) {
    status.error = { ...hold.error, message: cut(hold.error.message ?? '') };
    report(pass, 'RunStopped', `Stopped ${whereIs(pass)}: ${describe(hold.error)}`, 'Warning');
  }
  if (hasEnded(pass)) {
    forgetLastCall(pass);
    report(
      pass,
      `Run${status.phase}`,
      status.phase === 'Canceled' ? `Canceled ${whereIs(pass)}` : 'Every batch is done',
    );
  }
  const targets = targetsOf(run.spec);
  const workloads = (estate?.workloads ?? []).filter((each) =>
    targets.some((target) => isNamed(target, each)),
  );
  const { batchStatus } = status;
  batchStatus.currentBatchState = batchStatus.records[batchStatus.currentBatchIndex]?.state;
  status.targetStatuses = statusesOf(estate, workloads, status.targetStatuses);
  noteIgnoredFields(pass);
  status.conditions = stating(status, 'Progressing', progressing(pass), now);

  const reason = `record that run ${run.metadata.name} is ${status.phase} ${whereIs(pass)}`;
  const writes = [
    ...saveStatus(kusionKinds.run, run, status, { reason, events: pass.events, now }),
    ...replaceStuckPods(workloads, (message) => runEvent(pass, 'StuckPodReplaced', message)),
    ...(hold.writes ?? []),
  ];
  const [refusal] = writes.flatMap((write) => {
    const refused = results.refusals.get(writeId(write));
    return refused ? `could not ${write.reason}: ${refused.message}` : [];
  });
  const isStopped = status.phase !== 'Canceling' && !hasEnded(pass) && status.error;
  const polls =
    pass.isBlindToMembers &&
    status.phase !== 'Paused' &&
    !isStopped &&
    targets.some(({ cluster }) => cluster);
  return {
    writes,
    calls: hold.calls,
    wakeAt: earliest(hold.wakeAt, polls ? secondsAfter(now, MEMBER_POLL_SECONDS) : undefined),
    waitingFor: refusal ? `another try, since Towpath ${refusal}` : (commandAwaited(pass) ?? hold.waitingFor),
    terminal: isStopped ? describe(isStopped) : undefined,
    notices: refusal
      ? [{ ...runEvent(pass, 'FailedRunStep', `Towpath ${refusal}`, 'Warning'), id: refusal }]
      : [],
  };
}

const describe = ({ reason, message }: Outcome) => message || reason || 'no reason was given';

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

function progressing({ status: { phase, error }, freeze }: Pass): Verdict {
  const not = (reason: string, message: string) => ({ holds: false, reason, message });
  if (phase === 'Succeeded') return not('Completed', 'The run has succeeded');
  if (phase === 'Canceled') return not('Canceled', 'The run was canceled');
  if (phase !== 'Canceling' && error) return not('Error', describe(error));
  if (phase !== 'Canceling' && freeze) return not('Blocked', freeze);
  return { holds: true, reason: 'Running', message: 'The run is under way' };
}

/** Upstream accepts these and does nothing with them either. */
function noteIgnoredFields(pass: Pass): void {
  const { batch, canary } = pass.run.spec ?? {};
  const fields = present({
    'batch.toleration': batch?.toleration,
    "a batch's traffic": batch?.batches?.find(({ traffic }) => traffic),
    'canary.traffic.http.stableTraffic': canary?.traffic?.http?.stableTraffic,
    "a canary target's replicaSlidingWindow": canary?.targets.find((each) => each.replicaSlidingWindow),
    'canary, for this kind of workload': pass.estate?.accessor.hasCanary === false ? canary : undefined,
  });
  const message = `These have no effect: ${fields.join('; ')}`;
  if (fields.length === 0 || conditionOf(pass.status, 'FieldsIgnored')?.message === message) return;
  pass.status.conditions = stating(
    pass.status,
    'FieldsIgnored',
    { holds: true, reason: 'NoEffect', message },
    pass.now,
  );
  report(pass, 'FieldsIgnored', message, 'Warning');
}
