import { conditionOf, withoutCondition } from '../../../shared/delivery/conditions.ts';
import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { kusionAnnotations, kusionFinalizers } from '../../../shared/api/kusionstack/names.ts';
import type { RolloutStatus } from '../../../shared/api/kusionstack/rollout.ts';
import { hasEnded, type HookOutcome, targetsOf } from '../../../shared/api/kusionstack/run.ts';
import {
  type KubeEvent,
  type Plan,
  type Results,
  type Write,
  writeId,
} from '../../../shared/plan/controller.ts';
import { eventAbout, remove, withFinalizer } from '../../../shared/plan/writes.ts';
import { isNamed, outageIn, replaceStuckPods, select, statusesOf, type Workload } from '../estate.ts';
import { overrun } from '../outside.ts';
import type { HookCall } from '../perform.ts';
import { refuseCommands } from '../run/commands.ts';
import { planRun, tidyEnded } from '../run/plan.ts';
import type { RolloutView } from '../snapshot.ts';
import { saveStatus, stating, type Verdict } from '../status.ts';
import { claim, disown, holdAtRest, rivalry } from './custody.ts';
import { awaitsOrder, isForNextRun, scopeCancel } from './order.ts';
import { type Start, start, tidyTrigger } from './trigger.ts';

const DEFAULT_HISTORY_LIMIT = 10;
const KIND = kusionKinds.rollout;

const firstOf = (...lists: Write[][]): Write[] => lists.find((writes) => writes.length > 0) ?? [];

export function planRollout(view: RolloutView, now: Date, results: Results<HookOutcome>): Plan<HookCall> {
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
  const starting = !current && strategy.ok && !problem ? start(view, strategy.value, workloads, results) : {};
  const refusing = current || awaitsOrder(view, workloads) ? [] : refuseCommands(mailbox, lastRunOf(view));
  const deciding = isForNextRun(rollout)
    ? firstOf(starting.writes ?? [], refusing)
    : firstOf(refusing, starting.writes ?? []);
  if (deciding.length > 0) return { writes: deciding, waitingFor: `Towpath to ${deciding[0]?.reason}` };

  const own: Plan<HookCall> = current ? planRun(current, now, results, [mailbox]) : { writes: [] };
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
  const blame = problem ?? starting.failure;
  return {
    ...running,
    writes: [...running.writes, ...report(view, workloads, { problem, starting, now }), ...upkeep],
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
  { problem, starting, now }: { problem?: string; starting: Start; now: Date },
): Write[] {
  const { rollout, estate, current, freeze } = view;
  const before = rollout.status ?? {};
  const name = (current?.run ?? lastRunOf(view))?.metadata.name ?? before.rolloutID;
  const status: RolloutStatus = {
    ...before,
    phase: rollout.spec?.disabled ? 'Disabled' : current ? 'Progressing' : 'Initialized',
    rolloutID: name,
    workloadStatuses: statusesOf(estate, workloads, before.workloadStatuses),
  };
  const events: KubeEvent[] = [];
  const saying = (reason: string, message: string, holds = true): Verdict => ({ holds, reason, message });
  function state(type: string, verdict: Verdict | undefined, { warns = false } = {}): void {
    status.conditions = verdict
      ? stating(status, type, verdict, now)
      : withoutCondition(status.conditions, type);
    const isNews = conditionOf(status, type) !== conditionOf(before, type);
    if (verdict && warns && isNews) events.push(eventAbout(KIND, rollout, { type: 'Warning', ...verdict }));
  }

  // A run speaks for its own targets.
  for (const workload of current ? [] : workloads) {
    const released = Math.max(0, workload.replicas - workload.accessor.partition(workload.object));
    const message = overrun(workload, before.workloadStatuses, released);
    if (message) events.push(eventAbout(KIND, rollout, { type: 'Warning', reason: 'NotHeld', message }));
  }
  if (problem) state('Available', saying('DependencyFailure', problem, false), { warns: true });
  else state('Available', saying('Available', 'The strategy and the topologies are ready'));
  if (freeze) state('Progressing', saying('Blocked', freeze, false), { warns: true });
  else if (current) state('Progressing', saying('Running', `RolloutRun ${name} is under way`));
  else state('Progressing', saying(name ? 'Completed' : 'UnTriggered', 'No run is under way', false));
  if (starting.failure) state('Trigger', saying('FailedCreate', starting.failure, false), { warns: true });
  else state('Trigger', name ? saying('SucceedCreate', `Created RolloutRun ${name}`) : undefined);
  const { oneTimeStrategy } = kusionAnnotations;
  const ignored = saying(
    'NotServed',
    `The annotation ${oneTimeStrategy} is not served. Edit the run's batches instead`,
  );
  state('FieldsIgnored', rollout.metadata.annotations?.[oneTimeStrategy] ? ignored : undefined, {
    warns: true,
  });

  return saveStatus(KIND, rollout, status, {
    reason: `record that the Rollout is ${status.phase}`,
    events,
    now,
  });
}

/** Its runs go with it, and each one that is unfinished then cancels itself. */
function terminate(view: RolloutView, now: Date): Plan<never> {
  const { rollout, estate, runs } = view;
  const before = rollout.status ?? {};
  const outage = outageIn(estate);
  const verdict = { holds: true, reason: 'Completed', message: 'The workloads are no longer managed' };
  const status = {
    ...before,
    phase: 'Terminating',
    conditions: stating(before, 'Terminating', verdict, now),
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
