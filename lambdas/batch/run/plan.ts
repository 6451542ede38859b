import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { kusionFinalizers } from '../../../shared/api/kusionstack/names.ts';
import type { Run } from '../../../shared/api/kusionstack/run.ts';
import { timestamp } from '../../../shared/kube/object.ts';
import { type Plan, type Write, writeId } from '../../../shared/plan/controller.ts';
import { withFinalizer } from '../../../shared/plan/writes.ts';
import type { Occasion } from '../occasion.ts';
import type { HookCall } from '../perform.ts';
import type { RunView } from '../snapshot.ts';
import { sitesOf } from '../traffic/site.ts';
import { finalize, runBatch } from './batches.ts';
import { hasCanaryToBegin, removeCanary, restartedIfSpent, runCanary, tendCanary } from './canary.ts';
import { carryOut, type Mailbox, nextCommand, refuseCommands } from './commands.ts';
import { conclude } from './conclude.ts';
import { endIdleGates, gateProblem } from './gate.ts';
import { saveNotes, settlingOf } from './notes.ts';
import {
  andThen,
  isOver,
  making,
  type Pass,
  reporting,
  stop,
  together,
  type Turn,
  withRecord,
  withStatus,
} from './pass.ts';
import { awaitHold, holdOf } from './share.ts';

const protect = (run: Run, isWanted: boolean) =>
  withFinalizer(kusionKinds.run, run, kusionFinalizers.protection, isWanted);

export function tidyEnded(run: Run): Write[] {
  const refusing = refuseCommands({ kind: kusionKinds.run, object: run }, run);
  return refusing.length > 0 ? refusing : protect(run, false);
}

/** For a run that has not ended. `others` are more places in which its commands may be written. */
export function planRun(view: RunView, occasion: Occasion, others: Mailbox[] = []): Plan<HookCall> {
  const { run } = view;
  const { results } = occasion;
  const protecting = run.metadata.deletionTimestamp ? [] : protect(run, true);
  const command = nextCommand(run, [{ kind: kusionKinds.run, object: run }, ...others]);
  const [first] = [...protecting, ...('writes' in command ? command.writes : [])];
  // A Rollout that cannot be written holds up the commands that are on it, and nothing else.
  if (first && !(first.target.kind !== kusionKinds.run && results.refusals.has(writeId(first)))) {
    return { writes: [first] };
  }

  const begun = begin(view, occasion);
  const commanded = 'taken' in command && command.taken ? carryOut(begun, command.taken) : begun;
  const isCanceling = run.metadata.deletionTimestamp ?? commanded.status.phase === 'Canceling';
  const turn = isCanceling ? cancel(withStatus(commanded, { phase: 'Canceling' })) : proceed(commanded);
  const noting = saveNotes(turn.pass);
  return noting.length > 0 ? { writes: noting } : conclude(turn);
}

function begin(view: RunView, occasion: Occasion): Pass {
  const { spec = {}, status: saved = {} } = view.run;
  const { currentBatchIndex = 0, records: known = [] } = saved.batchStatus ?? {};
  const count = Math.max(spec.batch?.batches?.length ?? 0, known.filter(({ state }) => state).length);
  const records = Array.from({ length: count }, (_, index) => known[index] ?? { index });
  // Upstream passes through more phases, each for an instant.
  const isPaused = saved.phase === 'Pausing' || saved.phase === 'Paused';
  const status = {
    ...saved,
    phase: isPaused ? 'Paused' : saved.phase === 'Canceling' ? saved.phase : 'Progressing',
    batchStatus: { currentBatchIndex, records },
    ...(hasCanaryToBegin(view.run) && { canaryStatus: {} }),
  };
  const sites = sitesOf(view);
  const pass = {
    ...view,
    ...occasion,
    sites,
    settling: settlingOf(view, sites, occasion.now),
    events: [],
    status,
  };
  return saved.phase
    ? pass
    : reporting(pass, 'RunStarted', `Started, with ${count} ${count === 1 ? 'batch' : 'batches'}`);
}

/** It rolls nothing back, and an error does not stop it. */
function cancel(pass: Pass): Turn {
  const work = together([removeCanary(pass), making(endIdleGates(pass))]) ?? finalize(pass);
  return work ? { pass, work } : { pass: withStatus(pass, { phase: 'Canceled' }) };
}

/** What is running is looked after first, whatever holds or stops the steps. */
function proceed(start: Pass): Turn {
  const { estate, problem, topologies } = start;
  const { pass, work: { error, ...step } = {} } = advance(estate ? restartedIfSpent(start, estate) : start);
  const { canaryStatus: canary } = pass.status;
  const care =
    estate && canary && tendCanary(pass, estate, canary, !problem && topologies.ok && !holdOf(pass));
  const fault = problem ? `The run is invalid: ${problem}` : topologies.ok ? undefined : topologies.problem;
  const warning = error || pass.status.error ? undefined : fault;
  return { pass, work: { ...together([care, step, making(endIdleGates(pass)), { warning }]), error } };
}

/** The reasons to stand still, in order of precedence, and then one step. Each step that ends is followed by the next. */
function advance(pass: Pass): Turn {
  const { estate, status, problem, topologies } = pass;
  if (status.error || status.phase !== 'Progressing') return { pass };
  if (!estate || problem) return { pass, work: stop(`the run is invalid: ${problem}`) };
  if (!topologies.ok)
    return { pass, work: { waitingFor: `its topologies to be ready: ${topologies.problem}` } };
  const held = awaitHold(pass);
  if (held) return { pass, work: held };

  const canary = status.canaryStatus;
  const hasBegun = (canary ?? status.batchStatus.records[0])?.state;
  const badGate = hasBegun ? undefined : gateProblem(pass);
  if (badGate) return { pass, work: stop(badGate) };
  if (!canary || isOver(canary)) return andThen(runBatch(pass, estate), advance);
  if (estate.accessor.hasCanary) return andThen(runCanary(pass, estate), advance);
  return advance(withRecord(pass, 'canary', { state: 'Succeeded', finishTime: timestamp(pass.now) }));
}
