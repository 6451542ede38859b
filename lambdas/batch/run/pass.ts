import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import type { HookOutcome, RunStatus, StepRecord } from '../../../shared/api/kusionstack/run.ts';
import { type FullCondition, withConditions } from '../../../shared/delivery/conditions.ts';
import { timestamp } from '../../../shared/kube/object.ts';
import type { KubeEvent, Plan } from '../../../shared/plan/controller.ts';
import { earliest } from '../../../shared/plan/time.ts';
import { eventAbout } from '../../../shared/plan/writes.ts';
import type { Settling } from '../../../shared/traffic/settling.ts';
import type { Occasion } from '../occasion.ts';
import type { HookCall } from '../perform.ts';
import type { RunView } from '../snapshot.ts';
import type { CanarySite } from '../traffic/site.ts';

type PassStatus = RunStatus & { batchStatus: { records: StepRecord[] } };

/** One planning of a run, as far as it has come. Each step returns the next. */
export interface Pass extends RunView, Occasion {
  /** The status to save. */
  status: PassStatus;
  /** They go out with it. */
  events: KubeEvent[];
  /** Its canary, in each cluster that could be read. */
  sites: CanarySite[];
  settling: Settling;
}

/** What a step has made of the pass, and what it has left to do. */
export interface Turn {
  pass: Pass;
  work?: Work;
}

/** Goes on to `next` only if the turn has no work left. */
export const andThen = (turn: Turn, next: (pass: Pass) => Turn): Turn => (turn.work ? turn : next(turn.pass));

/** What must happen before a step can leave its state. */
export interface Work extends Partial<Pick<Plan<HookCall>, 'writes' | 'calls' | 'wakeAt' | 'waitingFor'>> {
  /** Stops the run until it is given a command. */
  error?: HookOutcome;
  /** A fault that the user should hear of, and that needs no command once it is mended. */
  warning?: string;
}

export const stop = (message: string): Work => ({
  error: { code: 'Error', reason: 'ExecutorFailed', message: `terminal error: ${message}` },
});

export const making = (writes: Plan['writes']): Work | undefined =>
  writes[0] && { writes, waitingFor: `Towpath to ${writes[0].reason}` };

/** Parts that go on side by side. An error in one stops them all. */
export function together(parts: (Work | undefined)[]): Work | undefined {
  const pending = parts.filter((part) => !!part);
  if (pending.length === 0) return undefined;
  const waits = [...new Set(pending.flatMap(({ waitingFor }) => waitingFor ?? []))];
  return (
    pending.find(({ error }) => error) ?? {
      writes: pending.flatMap(({ writes = [] }) => writes),
      calls: pending.flatMap(({ calls = [] }) => calls),
      wakeAt: earliest(...pending.map(({ wakeAt }) => wakeAt)),
      warning: pending.find(({ warning }) => warning)?.warning,
      waitingFor:
        waits.slice(0, 3).join('; ') + (waits.length > 3 ? `; and ${waits.length - 3} more` : '') ||
        undefined,
    }
  );
}

export const runEvent = (
  { run }: Pick<Pass, 'run'>,
  reason: string,
  message: string,
  type?: KubeEvent['type'],
) => eventAbout(kusionKinds.run, run, { type, reason, message });

export const reporting = (pass: Pass, reason: string, message: string, type?: KubeEvent['type']): Pass => ({
  ...pass,
  events: [...pass.events, runEvent(pass, reason, message, type)],
});

export const withStatus = (pass: Pass, changes: Partial<PassStatus>): Pass => ({
  ...pass,
  status: { ...pass.status, ...changes },
});

export const stating = (pass: Pass, value: FullCondition): Pass =>
  withStatus(pass, { conditions: withConditions('kusionstack', pass.status.conditions, [value], pass.now) });

export const paused = (pass: Pass, message: string): Pass =>
  reporting(withStatus(pass, { phase: 'Paused' }), 'RunPaused', message);

export const isOver = ({ state }: StepRecord): boolean => state === 'Succeeded' || state === 'Skipped';

/** The canary, or the current batch. */
export type StepKind = 'canary' | 'batch';

export const recordOf = ({ status: { canaryStatus, batchStatus } }: Pass, step: StepKind): StepRecord =>
  (step === 'canary' ? canaryStatus : batchStatus.records[batchStatus.currentBatchIndex]) ?? {};

export function withRecord(pass: Pass, step: StepKind, changes: StepRecord): Pass {
  const record = { ...recordOf(pass, step), ...changes };
  if (step === 'canary') return withStatus(pass, { canaryStatus: record });
  const { batchStatus } = pass.status;
  const records = batchStatus.records.map((each, index) =>
    index === batchStatus.currentBatchIndex ? record : each,
  );
  return withStatus(pass, { batchStatus: { ...batchStatus, records } });
}

export function atNextBatch(pass: Pass): Pass {
  const { batchStatus } = pass.status;
  return withStatus(pass, {
    batchStatus: { ...batchStatus, currentBatchIndex: batchStatus.currentBatchIndex + 1 },
  });
}

/** A step's states in order, each with what to do before leaving it. */
export type States = Record<string, (pass: Pass) => Turn>;

/** Takes a step through as many states as it can. No work is left once the step is over or the run is paused. */
export function walk(pass: Pass, step: StepKind, states: States): Turn {
  const { state = '' } = recordOf(pass, step);
  if (isOver({ state }) || pass.status.phase !== 'Progressing') return { pass };
  const order = Object.keys(states);
  const act = order.includes(state) && states[state];
  if (!act) {
    const error = { code: 'Error', reason: 'UnknownStepState', message: `no step has the state ${state}` };
    return { pass, work: { error } };
  }
  return andThen(act(pass), (acted) => {
    // Only a skip sets the finish time early.
    const { finishTime } = recordOf(acted, step);
    const next = order[order.indexOf(state) + 1] ?? (finishTime ? 'Skipped' : 'Succeeded');
    const changes = {
      state: next,
      ...(state === 'Pending' && { startTime: timestamp(pass.now) }),
      ...(isOver({ state: next }) && { finishTime: finishTime ?? timestamp(pass.now) }),
    };
    return walk(withRecord(acted, step, changes), step, states);
  });
}

export const pods = (count: number): string => `${count} ${count === 1 ? 'pod' : 'pods'}`;
