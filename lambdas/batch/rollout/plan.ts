import type { TimedCondition } from '../../../shared/api/core.ts';
import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { kusionAnnotations, kusionFinalizers } from '../../../shared/api/kusionstack/names.ts';
import type { RolloutStatus } from '../../../shared/api/kusionstack/rollout.ts';
import { hasEnded, targetsOf } from '../../../shared/api/kusionstack/run.ts';
import type { Hold } from '../../../shared/api/towpath/history.ts';
import { blockOn } from '../../../shared/delivery/blocks.ts';
import { conditionOf, type FullCondition, withConditions } from '../../../shared/delivery/conditions.ts';
import { reasonFor } from '../../../shared/delivery/summary.ts';
import { type Plan, type Write, writeId } from '../../../shared/plan/controller.ts';
import { eventAbout, remove, withFinalizer } from '../../../shared/plan/writes.ts';
import { isNamed, outageIn, replaceStuckPods, select, statusesOf, type Workload } from '../estate.ts';
import type { Occasion } from '../occasion.ts';
import { overrun } from '../outside.ts';
import type { HookCall } from '../perform.ts';
import { refuseCommands } from '../run/commands.ts';
import { planRun, tidyEnded } from '../run/plan.ts';
import type { RolloutView } from '../snapshot.ts';
import { saveStatus, saying } from '../status.ts';
import { claim, disown, holdAtRest, rivalry } from './custody.ts';
import { awaitsOrder, isForNextRun, scopeCancel } from './order.ts';
import { type Start, start, tidyTrigger } from './trigger.ts';

const DEFAULT_HISTORY_LIMIT = 10;
const KIND = kusionKinds.rollout;

const firstOf = (...lists: Write[][]): Write[] => lists.find((writes) => writes.length > 0) ?? [];

export function planRollout(view: RolloutView, occasion: Occasion): Plan<HookCall> {
  const { now, results, permit } = occasion;
  const { rollout, strategy, estate, runs, current } = view;
  if (rollout.metadata.deletionTimestamp) return terminate(view, now);
  const workloads = select(estate, rollout.spec?.workloadRef?.match);
  const mailbox = { kind: KIND, object: rollout };
  const cancel = scopeCancel(view, workloads);

  // Each of these changes the Rollout's version, on which the next write to it would be guarded.
  const tidying = firstOf(
    withFinalizer(KIND, rollout, kusionFinalizers.protection, true),
    tidyTrigger(view, workloads),
    cancel.writes,
  );
  // A run under way does not depend on these.
  const isRefused = (write: Write) => results.refusals.has(writeId(write));
  if (tidying.length > 0 && !(current && tidying.some(isRefused))) return { writes: tidying };

  const problem = strategy.ok ? rivalry(view, workloads) : strategy.problem;
  const starting =
    !current && strategy.ok && !problem ? start(view, strategy.value, workloads, occasion) : {};
  const refusing = current || awaitsOrder(view, workloads) ? [] : refuseCommands(mailbox, lastRunOf(view));
  const deciding = isForNextRun(rollout)
    ? firstOf(starting.writes ?? [], refusing)
    : firstOf(refusing, starting.writes ?? []);
  if (deciding.length > 0) return { writes: deciding, waitingFor: `Towpath to ${deciding[0]?.reason}` };

  const own: Plan<HookCall> = current
    ? planRun(current, occasion, [mailbox])
    : { writes: [], holds: permit.report(starting.hold) };
  const doubts = cancel.doubt ? [{ ...cancel.doubt, id: `cancel ${current?.run.metadata.uid}` }] : [];
  const running = { ...own, notices: [...(own.notices ?? []), ...doubts] };
  // A status saved before a doubtful cancel is carried out would make the template seem to have come first.
  if (cancel.doubt || running.writes.some(({ target }) => target.kind === KIND)) return running;

  const isTarget = (workload: Workload) =>
    targetsOf(current?.run.spec).some((target) => isNamed(target, workload));
  const idle = problem ? [] : workloads.filter((workload) => !isTarget(workload));
  const upkeep = [
    ...firstOf(problem ? [] : claim(view, workloads), current ? [] : holdAtRest(view, idle)),
    ...(problem ? [] : disown(view, [...workloads, ...(estate?.workloads.filter(isTarget) ?? [])])),
    ...replaceStuckPods(idle, (message) =>
      eventAbout(KIND, rollout, { reason: 'StuckPodReplaced', message }),
    ),
    ...firstOf(runs.filter(hasEnded).flatMap(tidyEnded), prune(view)),
  ];
  // A block shows even on a Rollout with nothing to release.
  const hold = running.holds?.[0]?.hold ?? blockOn(rollout, view.blocks);
  const blame = problem ?? starting.failure;
  return {
    ...running,
    writes: [...running.writes, ...report(view, workloads, { problem, starting, hold, now }), ...upkeep],
    waitingFor:
      running.waitingFor ??
      (blame ? `this to be mended: ${blame}` : (starting.waitingFor ?? outageIn(estate))),
    terminal: running.terminal ?? blame,
  };
}

/** Creation times are in whole seconds, so the status settles a tie. */
function lastRunOf({ rollout, runs }: RolloutView) {
  const newest = runs.filter(
    ({ metadata }) => metadata.creationTimestamp === runs.at(-1)?.metadata.creationTimestamp,
  );
  return newest.find(({ metadata }) => metadata.name === rollout.status?.rolloutID) ?? newest.at(-1);
}

function prune(view: RolloutView): Write[] {
  const { historyLimit = DEFAULT_HISTORY_LIMIT } = view.rollout.spec ?? {};
  if (!view.rollout.spec || historyLimit < 0) return [];
  const latest = view.current?.run ?? lastRunOf(view);
  const earlier = view.runs.filter((run) => hasEnded(run) && run !== latest);
  return earlier.slice(0, Math.max(earlier.length - historyLimit, 0)).flatMap((run) =>
    remove(kusionKinds.run, run, {
      reason: `delete RolloutRun ${run.metadata.name}, which is past the history limit`,
    }),
  );
}

function report(
  view: RolloutView,
  workloads: Workload[],
  { problem, starting, hold, now }: { problem?: string; starting: Start; hold?: Hold; now: Date },
): Write[] {
  const { rollout, estate, current } = view;
  const before = rollout.status ?? {};
  const name = (current?.run ?? lastRunOf(view))?.metadata.name ?? before.rolloutID;
  const phase = rollout.spec?.disabled ? 'Disabled' : current ? 'Progressing' : 'Initialized';
  const { oneTimeStrategy } = kusionAnnotations;
  const isIgnoring = rollout.metadata.annotations?.[oneTimeStrategy];
  const ignored = `The annotation ${oneTimeStrategy} is not served. Edit the run's batches instead`;

  // For each type: what is wrong, which gets a Warning when it is news, and otherwise what to say.
  const rules: [type: string, fault: FullCondition | '' | undefined, usual?: FullCondition | ''][] = [
    [
      'Available',
      problem && saying('Available', false, 'DependencyFailure', problem),
      saying('Available', true, 'Available', 'The strategy and the topologies are ready'),
    ],
    [
      'Progressing',
      hold && saying('Progressing', false, reasonFor(hold, 'Blocked'), hold.message),
      current
        ? saying('Progressing', true, 'Running', `RolloutRun ${name} is under way`)
        : saying('Progressing', false, name ? 'Completed' : 'UnTriggered', 'No run is under way'),
    ],
    [
      'Trigger',
      starting.failure && saying('Trigger', false, 'FailedCreate', starting.failure),
      name && saying('Trigger', true, 'SucceedCreate', `Created RolloutRun ${name}`),
    ],
    ['FieldsIgnored', isIgnoring && saying('FieldsIgnored', true, 'NotServed', ignored)],
  ];
  const values = rules.flatMap(([, fault, usual]) => fault || usual || []);
  const isStale = ({ type }: TimedCondition) =>
    rules.some(([ours, fault, usual]) => ours === type && !fault && !usual);
  const conditions = withConditions('kusionstack', before.conditions, values, now).filter(
    (each) => !isStale(each),
  );
  const faults = rules.flatMap(([type, fault]) =>
    fault && conditionOf({ conditions }, type) !== conditionOf(before, type) ? fault : [],
  );
  // A run speaks for its own targets.
  const overruns = (current ? [] : workloads).flatMap((workload) => {
    const released = Math.max(0, workload.replicas - workload.accessor.partition(workload.object));
    const message = overrun(workload, before.workloadStatuses, released);
    return message ? { reason: 'NotHeld', message } : [];
  });
  const events = [...overruns, ...faults].map(({ reason, message }) =>
    eventAbout(KIND, rollout, { type: 'Warning', reason, message }),
  );
  const workloadStatuses = statusesOf(estate, workloads, before.workloadStatuses);
  const status: RolloutStatus = { ...before, phase, rolloutID: name, workloadStatuses, conditions };
  return saveStatus(KIND, rollout, status, { reason: `record that the Rollout is ${phase}`, events, now });
}

/** Its runs go with it, and each one that is unfinished then cancels itself. */
function terminate(view: RolloutView, now: Date): Plan<never> {
  const { rollout, estate, runs } = view;
  const before = rollout.status ?? {};
  const outage = outageIn(estate);
  const done = saying('Terminating', true, 'Completed', 'The workloads are no longer managed');
  const status = {
    ...before,
    phase: 'Terminating',
    conditions: withConditions('kusionstack', before.conditions, [done], now),
  };
  const writes = firstOf(
    [...disown(view, []), ...runs.filter(hasEnded).flatMap(tidyEnded)],
    outage
      ? []
      : saveStatus(KIND, rollout, status, {
          reason: 'record that the Rollout is Terminating',
          events: [],
          now,
        }),
    outage ? [] : withFinalizer(KIND, rollout, kusionFinalizers.protection, false),
  );
  return { writes, waitingFor: outage };
}
