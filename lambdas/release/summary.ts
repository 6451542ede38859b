import type { ShipperCondition } from '../../shared/api/shipper/condition.ts';
import type { Release } from '../../shared/api/shipper/release.ts';
import { conditionOf, isTrue } from '../../shared/delivery/conditions.ts';
import { heldBy, holdIn, type Summary } from '../../shared/delivery/summary.ts';
import type { Lineup } from './lineup.ts';
import { BLOCKED } from './status/conditions.ts';

/** The first of these conditions that is false for a stated reason. */
const faultAmong = (conditions: ShipperCondition[] | undefined, types: string[]) =>
  types
    .map((type) => conditionOf({ conditions }, type))
    .find((each) => each?.status === 'False' && each.reason && each.reason !== BLOCKED);

const holdAmong = (conditions?: ShipperCondition[]) =>
  holdIn(conditionOf({ conditions }, 'Blocked'), BLOCKED);

export function summarizeApplication({
  application,
  newest,
  fallback,
  isAbortPending,
  isEdited,
}: Lineup): Summary {
  const conditions = application.status?.conditions;
  const as = (state: Summary['state'], phase: string, message?: string): Summary => ({
    state,
    phase,
    message,
    next: [],
  });
  const abort = conditionOf({ conditions }, 'Aborting');
  if (isAbortPending) return as('moving', 'Aborting', 'Towpath has yet to act on an abort');
  if (abort?.status === 'True') return as('moving', 'Aborting', abort.message);

  const fault = faultAmong(conditions, ['ReleaseSynced', 'ValidHistory', 'RollingOut']);
  if (fault) return { ...as('failed', 'Failed', fault.message), fault: 'invalid' };
  if (isEdited || !newest) {
    const hold = holdAmong(conditions);
    return hold
      ? { phase: 'Blocked', ...heldBy(hold) }
      : as('moving', 'RollingOut', 'Towpath has yet to act on the latest template');
  }

  const summary = summarizeRelease(newest.release);
  // The cause of an abort stays on the Application until its next Release.
  if (summary.state === 'done') return abort?.reason ? as('failed', 'Aborted', abort.message) : summary;
  return {
    ...summary,
    message: summary.message ?? conditionOf({ conditions }, 'RollingOut')?.message,
    next: summary.next.filter(({ verb }) => verb !== 'abort' || fallback),
  };
}

export function summarizeRelease({ spec, status = {} }: Release): Summary {
  const { conditions, achievedStep, strategy } = status;
  const { steps } = spec.environment.strategy;
  const isReached = achievedStep?.step === spec.targetStep;
  if (isReached && spec.targetStep === steps.length - 1 && isTrue({ conditions }, 'Complete'))
    return { state: 'done', phase: 'Complete', next: [] };

  const step = `${spec.targetStep + 1}/${steps.length}`;
  const abort = { verb: 'abort' } as const;
  const fault = faultAmong(conditions, ['Scheduled', 'StrategyExecuted']);
  if (fault)
    return { state: 'failed', fault: 'stuck', phase: 'Failed', step, message: fault.message, next: [abort] };
  const hold = holdAmong(conditions);
  // A block refuses even an abort.
  if (hold) return { phase: 'Blocked', step, ...heldBy(hold, hold.kind === 'Blocked' ? [] : [abort]) };

  const next = isReached ? [{ verb: 'promote' } as const, abort] : [abort];
  if (!isReached || strategy?.state?.waitingForCommand !== 'True')
    return { state: 'moving', phase: 'RollingOut', step, next };
  const message =
    faultAmong(conditions, ['AdvancingAutomatically'])?.message ?? `${achievedStep.name} is reached`;
  return { state: 'held', phase: 'Waiting', step, message, next };
}
