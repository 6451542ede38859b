import { isDeepStrictEqual } from 'node:util';
import { isFinished } from '../../../shared/analysis/run.ts';
import {
  hasFailed,
  isUpToDate,
  missingProof,
  type RunVerdict,
  verdictOn,
} from '../../../shared/delivery/analysis-gate.ts';
import { secondsAfter } from '../../../shared/plan/time.ts';
import { abort } from '../progress/commands.ts';
import { type Decision, pause, unpaused, type Wait } from '../progress/decision.ts';
import type { Course } from '../strategies/course.ts';
import { currentStep, stepIndex, stepsOf } from '../strategies/steps.ts';
import { normal, pausedFor, type Update, warning, wasResumed } from '../update.ts';
import { attemptName, isTaken, unusedName } from './names.ts';
import {
  openSlots,
  recorded,
  recording,
  type RunRecord,
  type Slot,
  type SlotType,
  slotTypes,
} from './slots.ts';

/** Only a metric's first success wakes the Rollout. Every measurement would cost an invocation each. */
const RECHECK_SECONDS = 3;

const INCONCLUSIVE = 'InconclusiveAnalysisRun';

const recordOf = (name: string, { phase, message }: RunVerdict): RunRecord => ({
  name,
  status: phase,
  ...(message && { message }),
});

/** Keeps the status true to the runs, and acts on a bad verdict. Good ones are read by `awaitRun`. */
export function judgeRuns(update: Update, course: Course): Decision | undefined {
  const slots = openSlots(update, course);
  const rules = [abortIfFailed, recordNews, nameRun];
  const [first] = rules.flatMap((rule) => slots.flatMap((slot) => rule(update, slot, course) ?? []));
  return first ?? forgetClosed(update, slots);
}

function note(update: Update, type: SlotType, record: RunRecord): Decision {
  const reason = `${type} analysis run ${record.name} is ${record.status}`;
  const say = ['Failed', 'Error'].includes(record.status) ? warning : normal;
  const isNews = recorded(update.status, type)?.status !== record.status;
  return {
    reason,
    changes: recording(update.status, type, record),
    events: isNews ? [say(update.rollout, `AnalysisRun${record.status}`, reason)] : [],
  };
}

const together = (first: Decision, second: Decision): Decision => ({
  reason: `${first.reason}; ${second.reason}`,
  changes: { ...first.changes, ...second.changes },
  events: [...(first.events ?? []), ...(second.events ?? [])],
});

function abortIfFailed(update: Update, { type, run }: Slot): Decision | undefined {
  if (!run || !hasFailed(verdictOn(run))) return undefined;
  const record = recordOf(run.metadata.name, verdictOn(run));
  const noted = note(update, type, record);
  const after = { ...update, status: { ...update.status, ...noted.changes } };
  return together(noted, abort(after, record.message ?? noted.reason));
}

/** Whether background analysis is all that stands between the update and its promotion. */
function isLastWord(update: Update, { analysis, run, record }: Slot, course: Course): boolean {
  const steps = stepsOf(update).length;
  if (stepIndex(update) < steps) return false;
  const { startingStep = 0 } = analysis as { startingStep?: number };
  if (startingStep < steps) return true;
  // It began after the last step, so it is there to watch the rest of the pods arrive.
  const isInPlace = course.move.length === 0 && !course.waitingFor;
  const isRunOpen = !isFinished(run?.status?.phase);
  if (record?.status === 'Inconclusive' && isRunOpen) return true;
  return isInPlace && run !== undefined && isUpToDate(run, update.now);
}

/** A background run need never end. If the steps end first, it counts as Inconclusive for as long as it lacks proof. */
function newsOf(update: Update, slot: Slot, course: Course): RunRecord | undefined {
  const { type, run } = slot;
  if (!run) return undefined;
  const verdict = verdictOn(run);
  const isDue = type === 'Background' && !isFinished(verdict.phase) && isLastWord(update, slot, course);
  const message = isDue && missingProof(run);
  return recordOf(run.metadata.name, message ? { phase: 'Inconclusive', message } : verdict);
}

function unpause({ rollout, status }: Update): Decision {
  const pauseConditions = status.pauseConditions?.filter(({ reason }) => reason !== INCONCLUSIVE);
  const reason = 'every metric has now had a successful measurement';
  return {
    reason,
    changes: pauseConditions?.length ? { pauseConditions } : unpaused,
    events: [normal(rollout, 'RolloutResumed', `The pause is over: ${reason}`)],
  };
}

/** Inconclusive is recorded in the same write as its pause. So when the pause is missing, a user has lifted it. */
function recordNews(update: Update, slot: Slot, course: Course): Decision | undefined {
  const { type, record } = slot;
  const news = newsOf(update, slot, course);
  if (!news || isDeepStrictEqual(news, record)) return undefined;
  const noted = note(update, type, news);
  const hasGotProof =
    type === 'Background' && record?.status === 'Inconclusive' && news.status !== record.status;
  if (hasGotProof && pausedFor(update, INCONCLUSIVE)) return together(noted, unpause(update));
  const needsPause = news.status === 'Inconclusive' && record?.status !== news.status;
  if (!needsPause || pausedFor(update, INCONCLUSIVE)) return noted;
  // Pausing now would hide a promote that has yet to be acted on. It takes effect first; the pause follows.
  const hasStepToEnd = type !== 'Background' || currentStep(update);
  return wasResumed(update) && hasStepToEnd ? undefined : together(noted, pause(update, INCONCLUSIVE));
}

const isOverruled = (update: Update, { record }: Slot) =>
  record?.status === 'Inconclusive' && !pausedFor(update, INCONCLUSIVE);

/** A promote passes a step's analysis, and background analysis once nothing is left to watch. Any other runs again. */
function isOverruledForGood(update: Update, slot: Slot, course: Course): boolean {
  if (!isOverruled(update, slot)) return false;
  if (slot.type !== 'Background') return slot.type === 'Step';
  const endsLastStep = stepIndex(update) === stepsOf(update).length - 1 && currentStep(update)?.pause;
  return Boolean(endsLastStep) || isLastWord(update, slot, course);
}

/** The name is saved before the run is created, so that a crash in between cannot make two. */
function nameRun(update: Update, slot: Slot, course: Course): Decision | undefined {
  const { type, record, ending, mayStart } = slot;
  const triesAgain = isOverruled(update, slot) && !isOverruledForGood(update, slot, course);
  const needsName = !record || triesAgain || isTaken(update, 'analysisRun', record.name);
  if (!needsName || !mayStart) return undefined;
  const name = unusedName(update, 'analysisRun', ending);
  // For blue-green, that promote asked for another run. It must not also pass for the approval.
  const isPromoteSpent = triesAgain && type !== 'Background' && wasResumed(update);
  return {
    reason: `start ${type} analysis run ${name}`,
    changes: {
      ...recording(update.status, type, { name, status: 'Pending' }),
      ...(isPromoteSpent && { controllerPause: undefined }),
    },
  };
}

/** The status must let go of a run before it is terminated, or that would pass for its verdict. */
function forgetClosed({ status }: Update, slots: Slot[]): Decision | undefined {
  const type = slotTypes.find((each) => {
    const record = recorded(status, each);
    // A verdict stays on show after an abort or an approval, until the next attempt clears it.
    const isKeptForShow = (status.abort || each === 'PrePromotion') && isFinished(record?.status);
    return record && !isKeptForShow && !slots.some((slot) => slot.record === record);
  });
  return (
    type && { reason: `${type} analysis is no longer needed`, changes: recording(status, type, undefined) }
  );
}

/** What the update must wait for before it gets past this analysis. Undefined if nothing. */
export function awaitRun(update: Update, course: Course, type: SlotType): Wait | undefined {
  const slot = openSlots(update, course).find((each) => each.type === type);
  if (!slot || isOverruledForGood(update, slot, course)) return undefined;
  const { run, record, ending } = slot;
  const phase = run && verdictOn(run).phase;
  if (phase === 'Successful') return undefined;
  const name = `analysis run ${record?.name ?? attemptName(update, 'analysisRun', ending)}`;
  // A run that is named and missing may be waiting for a template that could not be read.
  const until = secondsAfter(update.now, RECHECK_SECONDS);
  if (type !== 'Background') {
    return {
      waitingFor: course.waitingFor ?? `${name} to succeed`,
      until: record && !run ? until : undefined,
    };
  }

  const hasSay = run && phase === 'Running' && isUpToDate(run, update.now);
  const givesWayToPromote = phase === 'Inconclusive' && wasResumed(update) && currentStep(update);
  return hasSay || givesWayToPromote ? undefined : { waitingFor: `${name} to take a measurement`, until };
}
