import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { kusionFinalizers } from '../../../shared/api/kusionstack/names.ts';
import type { HookOutcome, Run } from '../../../shared/api/kusionstack/run.ts';
import { timestamp } from '../../../shared/kube/object.ts';
import { type Plan, type Results, type Write, writeId } from '../../../shared/plan/controller.ts';
import { withFinalizer } from '../../../shared/plan/writes.ts';
import type { HookCall } from '../perform.ts';
import type { RunView } from '../snapshot.ts';
import { sitesOf } from '../traffic/site.ts';
import { finalize, runBatches } from './batches.ts';
import { removeCanary, restartIfSpent, runCanary, tendCanary } from './canary.ts';
import { carryOut, type Mailbox, nextCommand, refuseCommands } from './commands.ts';
import { conclude } from './conclude.ts';
import { endIdleGates, gateProblem } from './gate.ts';
import { saveNotes, settlingOf } from './notes.ts';
import { isOver, making, type Pass, report, stop, together, type Work } from './pass.ts';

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
  results: Results<HookOutcome>,
  others: Mailbox[] = [],
): Plan<HookCall> {
  const { run } = view;
  const protecting = run.metadata.deletionTimestamp ? [] : protect(run, true);
  const command = nextCommand(run, [{ kind: kusionKinds.run, object: run }, ...others]);
  const [first] = [...protecting, ...('writes' in command ? command.writes : [])];
  // A Rollout that cannot be written holds up the commands that are on it, and nothing else.
  if (first && !(first.target.kind !== kusionKinds.run && results.refusals.has(writeId(first)))) {
    return { writes: [first] };
  }

  const pass = begin(view, now, results);
  if ('taken' in command && command.taken) carryOut(pass, command.taken);
  if (run.metadata.deletionTimestamp) pass.status.phase = 'Canceling';
  const hold = (pass.status.phase === 'Canceling' ? cancel(pass) : proceed(pass)) ?? {};
  const noting = saveNotes(pass);
  return noting.length > 0 ? { writes: noting } : conclude(pass, hold);
}

function begin(view: RunView, now: Date, results: Results<HookOutcome>): Pass {
  const { spec = {}, status: saved = {} } = view.run;
  const status = structuredClone(saved);
  const { currentBatchIndex = 0, records: known = [] } = status.batchStatus ?? {};
  const count = Math.max(spec.batch?.batches?.length ?? 0, known.filter(({ state }) => state).length);
  const records = Array.from({ length: count }, (_, index) => known[index] ?? { index });
  const sites = sitesOf(view);
  const pass: Pass = {
    ...view,
    sites,
    settling: settlingOf(view, sites, now),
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
function cancel(pass: Pass): Work | undefined {
  const hold = together([removeCanary(pass), making(endIdleGates(pass))]) ?? finalize(pass);
  if (!hold) pass.status.phase = 'Canceled';
  return hold;
}

/** What is running is looked after first, whatever holds or stops the steps. */
function proceed(pass: Pass): Work | undefined {
  const { estate, status, problem, topologies, freeze } = pass;
  const { canaryStatus: canary } = status;
  if (estate && canary) restartIfSpent(pass, estate, canary);
  const { error, ...step } = advance(pass) ?? {};
  const care = estate && canary && tendCanary(pass, estate, canary, !problem && topologies.ok && !freeze);
  const fault = problem ? `The run is invalid: ${problem}` : topologies.ok ? undefined : topologies.problem;
  const warning = error || status.error ? undefined : fault;
  return { ...together([care, step, making(endIdleGates(pass)), { warning }]), error };
}

/** The reasons to stand still, in order of precedence, and then the steps. */
function advance(pass: Pass): Work | undefined {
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
