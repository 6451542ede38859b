import { numaLabels } from '../../shared/api/numaplane/names.ts';
import type { NumaflowObject } from '../../shared/api/numaplane/numaflow.ts';
import type { UpgradingStatus } from '../../shared/api/numaplane/pipeline-rollout.ts';
import { PROGRESSIVE } from '../../shared/api/numaplane/status.ts';
import { type NewMeta, timestamp } from '../../shared/kube/object.ts';
import type { Write } from '../../shared/plan/controller.ts';
import { secondsAfter } from '../../shared/plan/time.ts';
import { createChild, retire, type Revision, revise, takeName, wasRefused } from './children.ts';
import type { Draft } from './draft.ts';
import type { Shape } from './risk.ts';
import type { Schedule } from './schedule.ts';

const SUCCEEDED = 'ProgressiveUpgradeSucceeded';

export type TrialOutcome =
  | { result: 'Success' }
  | { result: 'Failure'; reasons: string[] }
  | { result: 'Unknown'; waitingFor: string };

export interface Unfit {
  message: string;
  /** False while it may only need time. */
  hasFailed: boolean;
}

/** What a service and a pipeline each bring to a progressive upgrade. Its methods may add to the draft. */
export interface Contest<Child> {
  schedule: Schedule;
  numbers: number;
  /** Why the spec wants every trial promoted without an assessment. */
  forcedBy?: string;
  /** Whether a child is other than the spec asks. */
  differs(child: Child): boolean;
  /** What must happen before a trial is worth starting. */
  prerequisite?: string;
  /** What must end before a trial can be judged fairly. */
  outage?: string;
  /** Defines the trial, and records what must be known before it exists. */
  define(name: NewMeta, promoted: Child, record: UpgradingStatus): Shape;
  /** Keeps both sides as a trial needs them. Returns whether they already are. */
  equip(trial: Child, record: UpgradingStatus): boolean;
  assess(trial: Child, record: UpgradingStatus, since: string): TrialOutcome;
  /** What the trial must wait for, however it won. */
  unfit?(trial: Child): Unfit | undefined;
  /** What else changes in the write that promotes it. */
  crown?(trial: Child): Revision;
  /** Undoes what `equip` did to the promoted child. Returns whether it is already undone. */
  release?(promoted: Child): boolean;
  /** Takes the work from a trial that nothing will judge, and gives it back to the promoted child. */
  standDown?(): void;
}

/** Takes a progressive upgrade one step on. There must be a promoted child or a trial. */
export function progress<Child extends NumaflowObject>(draft: Draft<Child>, contest: Contest<Child>): void {
  const { promoted, trial } = draft.family;
  if (trial) runTrial(draft, contest, trial);
  else if (promoted) betweenTrials(draft, contest, promoted);
}

function betweenTrials<Child extends NumaflowObject>(
  draft: Draft<Child>,
  contest: Contest<Child>,
  promoted: Child,
) {
  const { status, upgrading } = draft;
  const isUnderWay = status.upgradeInProgress === PROGRESSIVE;
  if (isUnderWay && upgrading?.name === promoted.metadata.name) {
    return finish(draft, 'UpgradePromoted', `Promoted ${upgrading.name}`);
  }
  const differs = contest.differs(promoted);
  if (differs && !draft.isBlocked()) {
    if (!contest.prerequisite) return start(draft, contest, promoted);
    draft.wait(contest.prerequisite);
  }
  if (!isUnderWay || contest.release?.(promoted) === false) return;
  if (upgrading) upgrading.discontinued = true;
  if (differs) status.upgradeInProgress = undefined;
  else finish(draft, 'UpgradeDiscontinued', 'Discontinued');
}

function finish(draft: Draft, event: string, message: string): void {
  draft.status.upgradeInProgress = undefined;
  draft.setCondition(SUCCEEDED, ['True', 'Succeeded', message]);
  draft.events.push(draft.event(event, message));
  // The spec may have changed again, which the next pass finds out.
  draft.wait('the upgrade to be recorded');
}

function start<Child extends NumaflowObject>(draft: Draft<Child>, contest: Contest<Child>, promoted: Child) {
  const name = takeName(draft, contest.numbers);
  const trial = contest.define(name, promoted, openRecord(draft, name.name));
  const started = draft.event('UpgradeStarted', `Trying ${name.name} beside ${promoted.metadata.name}`);
  createChild(draft, trial, 'trial', [started]);
  if (wasRefused(draft, name)) contest.release?.(promoted);
}

function openRecord(draft: Draft, name: string): UpgradingStatus {
  const { status } = draft;
  status.upgradeInProgress = PROGRESSIVE;
  status.conditions = status.conditions?.filter(({ type }) => type !== SUCCEEDED);
  return (draft.progress[draft.side.upgrading] = { name, assessmentResult: 'Unknown' });
}

function runTrial<Child extends NumaflowObject>(draft: Draft<Child>, contest: Contest<Child>, trial: Child) {
  const { promoted } = draft.family;
  const { name, labels = {} } = trial.metadata;
  const record = draft.upgrading?.name === name ? draft.upgrading : openRecord(draft, name);
  const hasFailed = record.assessmentResult === 'Failure';
  const forcedBy = numaLabels.forcePromote in labels ? 'force_promote' : contest.forcedBy;
  draft.status.upgradeInProgress = PROGRESSIVE;

  const isOutdated = contest.differs(trial);
  if (promoted ? isOutdated && !contest.differs(promoted) : isOutdated || !forcedBy) {
    return dismiss(draft, contest, retire(draft, trial, 'discontinue-progressive'));
  }
  if (isOutdated) {
    const reason = hasFailed ? 'progressive-replaced-failed' : 'progressive-replaced';
    return draft.isBlocked() ? contest.standDown?.() : dismiss(draft, contest, retire(draft, trial, reason));
  }

  if (!contest.equip(trial, record)) return draft.wait(`${name} to be set up`);
  record.initializationComplete = true;
  if (forcedBy) return promote(draft, contest, trial, record, forcedBy);
  if (hasFailed) {
    draft.write(
      revise(draft, trial, { labels: { [numaLabels.result]: 'failed' } }, `mark ${name} as failed`),
    );
    return draft.wait(`a new spec or a forced promotion, since ${name} failed`);
  }
  if (!contest.outage) return assess(draft, contest, trial, record);
  suspendAssessment(draft);
  draft.wait(contest.outage);
}

function dismiss<Child extends NumaflowObject>(
  draft: Draft<Child>,
  contest: Contest<Child>,
  retiring: Write[],
) {
  draft.write(retiring);
  if (draft.isRefused(retiring)) contest.standDown?.();
}

/** For a time in which nobody watches the trial, or it cannot run. That counts neither for it nor against it. */
export function suspendAssessment({ family, upgrading }: Draft): void {
  if (!family.trial || !upgrading || upgrading.assessmentResult === 'Failure') return;
  upgrading.basicAssessmentStartTime = undefined;
  upgrading.trialWindowStartTime = undefined;
}

/** Only a failure is final. A success that a block or a crash kept from taking effect has to be earned again. */
function assess<Child extends NumaflowObject>(
  draft: Draft<Child>,
  contest: Contest<Child>,
  trial: Child,
  record: UpgradingStatus,
) {
  const { now } = draft.scene;
  const { delay, interval } = contest.schedule;
  const since = (record.basicAssessmentStartTime ??= timestamp(secondsAfter(now, delay)));
  if (now < new Date(since)) return draft.wait(`the assessment of ${record.name} to begin`, new Date(since));

  const verdict = contest.assess(trial, record, since);
  record.assessmentResult = verdict.result;
  record.basicAssessmentEndTime =
    verdict.result === 'Unknown' ? undefined : (record.basicAssessmentEndTime ?? timestamp(now));
  if (verdict.result === 'Success') return promote(draft, contest, trial, record);
  if (verdict.result === 'Unknown') {
    const unfit = contest.unfit?.(trial);
    if (unfit?.hasFailed) draft.hold('TrialUnhealthy', unfit.message);
    return draft.wait(verdict.waitingFor, secondsAfter(now, interval));
  }

  Object.assign(record, { failureReasons: verdict.reasons, childStatus: trial.status });
  const message = `${record.name} failed its assessment: ${verdict.reasons.join('; ')}`;
  draft.setCondition(SUCCEEDED, ['False', 'Failed', message]);
  draft.events.push(draft.event('UpgradeFailed', message, 'Warning'));
}

function promote<Child extends NumaflowObject>(
  draft: Draft<Child>,
  contest: Contest<Child>,
  trial: Child,
  record: UpgradingStatus,
  forcedBy?: string,
) {
  const unfit = contest.unfit?.(trial);
  if (unfit?.hasFailed) return draft.hold('TrialUnhealthy', unfit.message);
  if (unfit) return draft.wait(`a healthy trial: ${unfit.message}`);
  if (draft.isBlocked()) return;
  record.assessmentResult = 'Success';
  record.forcedSuccess = forcedBy ? true : undefined;
  record.forcedSuccessReason = forcedBy;
  const labels = {
    [numaLabels.result]: forcedBy ? 'force-promoted' : 'succeeded',
    [numaLabels.state]: 'promoted',
    [numaLabels.stateReason]: 'progressive-success',
  };
  const { promoted } = draft.family;
  draft.write(
    revise(draft, trial, { ...contest.crown?.(trial), labels }, `promote ${record.name}`),
    promoted ? retire(draft, promoted, 'progressive-success') : [],
  );
}
