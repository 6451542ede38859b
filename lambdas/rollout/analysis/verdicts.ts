import { isDeepStrictEqual } from 'node:util';
import { isFinished, isFresh } from '../../../shared/analysis/run.ts';
import type { AnalysisRun } from '../../../shared/api/argo/analysis.ts';
import { secondsAfter } from '../../../shared/runtime/time.ts';
import { abort } from '../progress/commands.ts';
import { pause, type Transition, type Wait } from '../progress/transition.ts';
import { normal, pausedFor, type Release, warning, wasResumed } from '../release.ts';
import type { Course } from '../strategies/course.ts';
import { isTaken, unusedName } from './names.ts';
import {
  openSlots,
  recorded,
  recording,
  type RunStatus,
  type Slot,
  slotTypes,
  type SlotType,
} from './slots.ts';

/** A new measurement does not wake the Rollout, which would cost an invocation each. */
const RECHECK_SECONDS = 3;

const INCONCLUSIVE = 'InconclusiveAnalysisRun';

const recordOf = ({ metadata, status }: AnalysisRun): RunStatus => ({
  name: metadata.name,
  status: status?.phase ?? 'Pending',
  ...(status?.message && { message: status.message }),
});

/** Keeps the status true to the runs, and acts on a bad verdict. Good ones are read by `awaitRun`. */
export function judgeRuns(release: Release, course: Course): Transition | undefined {
  const slots = openSlots(release, course);
  const rules = [abortIfFailed, recordNews, nameRun];
  const [first] = rules.flatMap((rule) => slots.flatMap((slot) => rule(release, slot) ?? []));
  return first ?? forgetClosed(release, slots);
}

function note(release: Release, type: SlotType, record: RunStatus): Transition {
  const reason = `${type} analysis run ${record.name} is ${record.status}`;
  const say = ['Failed', 'Error'].includes(record.status) ? warning : normal;
  const isNews = recorded(release.status, type)?.status !== record.status;
  return {
    reason,
    changes: recording(release.status, type, record),
    events: isNews ? [say(release.rollout, `AnalysisRun${record.status}`, reason)] : [],
  };
}

const together = (first: Transition, second: Transition): Transition => ({
  reason: `${first.reason}; ${second.reason}`,
  changes: { ...first.changes, ...second.changes },
  events: [...(first.events ?? []), ...(second.events ?? [])],
});

function abortIfFailed(release: Release, { type, run }: Slot): Transition | undefined {
  const record = run && recordOf(run);
  if (record?.status !== 'Failed' && record?.status !== 'Error') return undefined;
  const noted = note(release, type, record);
  const after = { ...release, status: { ...release.status, ...noted.changes } };
  return together(noted, abort(after, record.message ?? noted.reason));
}

/** Inconclusive is recorded in the same write as its pause. So when the pause is missing, a user has lifted it. */
function recordNews(release: Release, { type, run, record }: Slot): Transition | undefined {
  const news = run && recordOf(run);
  if (!news || isDeepStrictEqual(news, record)) return undefined;
  const noted = note(release, type, news);
  const needsPause = news.status === 'Inconclusive' && record?.status !== news.status;
  if (!needsPause || pausedFor(release, INCONCLUSIVE)) return noted;
  // Pausing now would hide a promote that has yet to be acted on. It takes effect first; the pause follows.
  return wasResumed(release) ? undefined : together(noted, pause(release, INCONCLUSIVE));
}

const isOverruled = (release: Release, { record }: Slot) =>
  record?.status === 'Inconclusive' && !pausedFor(release, INCONCLUSIVE);

/** The name is saved before the run is created, so that a crash in between cannot make two. */
function nameRun(release: Release, slot: Slot): Transition | undefined {
  const { type, record, baseName, mayStart } = slot;
  const triesAgain = isOverruled(release, slot) && type !== 'Step';
  const needsName = !record || triesAgain || isTaken(release, 'analysisRun', record.name);
  if (!needsName || !mayStart) return undefined;
  const name = unusedName(release, 'analysisRun', baseName);
  // For blue-green, that promote asked for another run. It must not also pass for the approval.
  const isPromoteSpent = triesAgain && type !== 'Background' && wasResumed(release);
  return {
    reason: `start ${type} analysis run ${name}`,
    changes: {
      ...recording(release.status, type, { name, status: 'Pending' }),
      ...(isPromoteSpent && { controllerPause: undefined }),
    },
  };
}

/** A run that was cut short ends as Successful, so the status must let go of it before it is terminated. */
function forgetClosed({ status }: Release, slots: Slot[]): Transition | undefined {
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
export function awaitRun(release: Release, course: Course, type: SlotType): Wait | undefined {
  const slot = openSlots(release, course).find((each) => each.type === type);
  const phase = slot?.run?.status?.phase;
  if (!slot || phase === 'Successful') return undefined;
  const name = `analysis run ${slot.record?.name ?? slot.baseName}`;
  if (type === 'Step' && isOverruled(release, slot)) return undefined;
  if (type !== 'Background') return { waitingFor: course.waitingFor ?? `${name} to succeed` };

  // It need never finish, but it has a say only while it is being measured.
  const hasSay = slot.run && phase === 'Running' && isFresh(slot.run, release.now) && !isErroring(slot.run);
  const givesWayToPromote = phase === 'Inconclusive' && wasResumed(release);
  if (hasSay || givesWayToPromote) return undefined;
  return { waitingFor: `${name} to take a measurement`, until: secondsAfter(release.now, RECHECK_SECONDS) };
}

const isErroring = ({ status }: AnalysisRun) =>
  status?.metricResults?.some(({ dryRun, consecutiveError }) => !dryRun && consecutiveError);
