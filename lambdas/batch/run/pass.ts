import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import type { HookOutcome, RunStatus, StepRecord } from '../../../shared/api/kusionstack/run.ts';
import { timestamp } from '../../../shared/kube/object.ts';
import type { KubeEvent, Plan, Results } from '../../../shared/plan/controller.ts';
import { earliest } from '../../../shared/plan/time.ts';
import { eventAbout } from '../../../shared/plan/writes.ts';
import type { Settling } from '../../../shared/traffic/settling.ts';
import type { HookCall } from '../perform.ts';
import type { RunView } from '../snapshot.ts';
import type { CanarySite } from '../traffic/site.ts';

/** One planning of a run. The steps fill in `status`, which is a copy, and `events`, which go out with it. */
export interface Pass extends RunView {
  now: Date;
  results: Results<HookOutcome>;
  status: RunStatus & { batchStatus: { records: StepRecord[] } };
  events: KubeEvent[];
  /** Its canary, in each cluster that could be read. */
  sites: CanarySite[];
  settling: Settling;
}

/** Why a step cannot leave its state yet. A step's work returns nothing when it can. */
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
  const holds = parts.filter((part) => !!part);
  if (holds.length === 0) return undefined;
  const waits = [...new Set(holds.flatMap(({ waitingFor }) => waitingFor ?? []))];
  return (
    holds.find(({ error }) => error) ?? {
      writes: holds.flatMap(({ writes = [] }) => writes),
      calls: holds.flatMap(({ calls = [] }) => calls),
      wakeAt: earliest(...holds.map(({ wakeAt }) => wakeAt)),
      warning: holds.find(({ warning }) => warning)?.warning,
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

export const report = (pass: Pass, reason: string, message: string, type?: KubeEvent['type']): void =>
  void pass.events.push(runEvent(pass, reason, message, type));

export function pause(pass: Pass, message: string): void {
  pass.status.phase = 'Paused';
  report(pass, 'RunPaused', message);
}

export const isOver = ({ state }: StepRecord): boolean => state === 'Succeeded' || state === 'Skipped';

/** A step's states in order, each with the work to do before leaving it. */
export type States = Record<string, () => Work | undefined>;

/** Takes a step through as many states as it can. It returns nothing once the step is over or the run is paused. */
export function walk(pass: Pass, record: StepRecord, states: States): Work | undefined {
  const order = Object.keys(states);
  while (!isOver(record) && pass.status.phase === 'Progressing') {
    const state = record.state ?? '';
    if (!order.includes(state)) {
      return {
        error: { code: 'Error', reason: 'UnknownStepState', message: `no step has the state ${state}` },
      };
    }
    const hold = states[state]?.();
    if (hold) return hold;
    // Only a skip sets the finish time early.
    record.state = order[order.indexOf(state) + 1] ?? (record.finishTime ? 'Skipped' : 'Succeeded');
    if (state === 'Pending') record.startTime = timestamp(pass.now);
    if (isOver(record)) record.finishTime ??= timestamp(pass.now);
  }
  return undefined;
}

export const pods = (count: number): string => `${count} ${count === 1 ? 'pod' : 'pods'}`;
