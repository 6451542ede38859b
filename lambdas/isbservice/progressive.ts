import { numaLabels } from '../../shared/api/numaplane/names.ts';
import type { NumaflowObject } from '../../shared/api/numaplane/numaflow.ts';
import { PROGRESSIVE } from '../../shared/api/numaplane/status.ts';
import { type NewMeta, timestamp } from '../../shared/kube/object.ts';
import { secondsAfter } from '../../shared/plan/time.ts';
import { createChild, retire, revise, type Revision, takeName, wasRefused } from './children.ts';
import type { Draft, Tried } from './draft.ts';
import type { RetireReason } from './family.ts';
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

/** A trial takes about half of the work. */
const TRIAL_SHARE = 50;

/** What a service and a pipeline each bring to a progressive upgrade. */
export interface Contest<Child extends NumaflowObject> {
  schedule: Schedule;
  numbers: number;
  /** Why the spec wants every trial promoted without an assessment. */
  forcedBy?: string;
  /** Whether a child is other than the spec asks. */
  differs(draft: Draft<Child>, child: Child): boolean;
  /** What must happen before a trial is worth starting. */
  prerequisite?: string;
  /** What must end before a trial can be judged fairly. */
  outage?: string;
  /** Defines the trial, and records what must be known before it exists. */
  define(draft: Draft<Child>, name: NewMeta, promoted: Child): [Draft<Child>, Shape];
  /** Keeps both sides as a trial needs them. */
  equip(draft: Draft<Child>, trial: Child): Tried<Draft<Child>>;
  assess(draft: Draft<Child>, trial: Child, since: string): [Draft<Child>, TrialOutcome];
  /** What the trial must wait for, however it won. */
  unfit?(trial: Child): Unfit | undefined;
  /** What else changes in the write that promotes it. */
  crown?(draft: Draft<Child>, trial: Child): Revision;
  /** Undoes what `equip` did to the promoted child. */
  release?(draft: Draft<Child>, promoted: Child): Tried<Draft<Child>>;
  /** Takes the work from a trial that nothing will judge, and gives it back to the promoted child. */
  standDown?(draft: Draft<Child>): Draft<Child>;
}

/** Takes a progressive upgrade one step on. There must be a promoted child or a trial. */
export function progress<C extends NumaflowObject>(draft: Draft<C>, contest: Contest<C>): Draft<C> {
  const { promoted, trial } = draft.family;
  if (trial) return runTrial(draft, contest, trial);
  return promoted ? betweenTrials(draft, contest, promoted) : draft;
}

function betweenTrials<C extends NumaflowObject>(
  draft: Draft<C>,
  contest: Contest<C>,
  promoted: C,
): Draft<C> {
  const { status, upgrading } = draft;
  const { prerequisite } = contest;
  const isUnderWay = status.upgradeInProgress === PROGRESSIVE;
  if (isUnderWay && upgrading?.name === promoted.metadata.name) {
    return finish(draft, 'UpgradePromoted', `Promoted ${upgrading.name}`);
  }
  const differs = contest.differs(draft, promoted);
  const hold = differs && draft.holdAt(TRIAL_SHARE);
  if (differs && !hold && !prerequisite) return start(draft, contest, promoted);
  const waiting = hold ? draft.heldBy(hold) : differs && prerequisite ? draft.waiting(prerequisite) : draft;
  if (!isUnderWay) return waiting;

  const [released, isReleased] = contest.release?.(waiting, promoted) ?? [waiting, true];
  if (!isReleased) return released;
  const ended = released.withRecord({ discontinued: true });
  return differs
    ? ended.withStatus({ upgradeInProgress: undefined })
    : finish(ended, 'UpgradeDiscontinued', 'Discontinued');
}

const finish = <D extends Draft>(draft: D, event: string, message: string): D =>
  draft
    .withStatus({ upgradeInProgress: undefined })
    .withCondition(SUCCEEDED, ['True', 'Succeeded', message])
    .telling(event, message)
    // The spec may have changed again, which the next pass finds out.
    .waiting('the upgrade to be recorded');

function start<C extends NumaflowObject>(draft: Draft<C>, contest: Contest<C>, promoted: C): Draft<C> {
  const [named, name] = takeName(draft, contest.numbers);
  const [defined, trial] = contest.define(withNewRecord(named, name.name), name, promoted);
  const started = draft.event('UpgradeStarted', `Trying ${name.name} beside ${promoted.metadata.name}`);
  const created = createChild(defined, trial, 'trial', [started]);
  return (wasRefused(created, name) && contest.release?.(created, promoted)[0]) || created;
}

const withNewRecord = <D extends Draft>(draft: D, name: string): D =>
  draft
    .withStatus({
      upgradeInProgress: PROGRESSIVE,
      conditions: draft.status.conditions?.filter(({ type }) => type !== SUCCEEDED),
    })
    .withProgress({ [draft.side.upgrading]: { name, assessmentResult: 'Unknown' } });

function runTrial<C extends NumaflowObject>(first: Draft<C>, contest: Contest<C>, trial: C): Draft<C> {
  const { promoted } = first.family;
  const { name, labels = {} } = trial.metadata;
  const draft =
    first.upgrading?.name === name
      ? first.withStatus({ upgradeInProgress: PROGRESSIVE })
      : withNewRecord(first, name);
  const hasFailed = draft.upgrading?.assessmentResult === 'Failure';
  const forcedBy = numaLabels.forcePromote in labels ? 'force_promote' : contest.forcedBy;
  const standDown = (each: Draft<C>) => contest.standDown?.(each) ?? each;
  const dismiss = (reason: RetireReason) => {
    const retiring = retire(draft, trial, reason);
    return draft.isRefused(retiring) ? standDown(draft.writing(retiring)) : draft.writing(retiring);
  };

  const isOutdated = contest.differs(draft, trial);
  if (promoted ? isOutdated && !contest.differs(draft, promoted) : isOutdated || !forcedBy) {
    return dismiss('discontinue-progressive');
  }
  if (isOutdated) {
    const hold = draft.holdAt(TRIAL_SHARE);
    if (hold) return standDown(draft.heldBy(hold));
    return dismiss(hasFailed ? 'progressive-replaced-failed' : 'progressive-replaced');
  }

  const [equipped, isEquipped] = contest.equip(draft, trial);
  if (!isEquipped) return equipped.waiting(`${name} to be set up`);
  const ready = equipped.withRecord({ initializationComplete: true });
  if (forcedBy) return promote(ready, contest, trial, forcedBy);
  if (hasFailed) {
    return ready
      .writing(revise(ready, trial, { labels: { [numaLabels.result]: 'failed' } }, `mark ${name} as failed`))
      .waiting(`a new spec or a forced promotion, since ${name} failed`);
  }
  return contest.outage
    ? withAssessmentSuspended(ready).waiting(contest.outage)
    : assess(ready, contest, trial);
}

/** For a time in which nobody watches the trial, or it cannot run. That counts neither for it nor against it. */
export const withAssessmentSuspended = <D extends Draft>(draft: D): D =>
  !draft.family.trial || draft.upgrading?.assessmentResult === 'Failure'
    ? draft
    : draft.withRecord({ basicAssessmentStartTime: undefined, trialWindowStartTime: undefined });

/** Only a failure is final. A success that a Hold or a crash kept from taking effect has to be earned again. */
function assess<C extends NumaflowObject>(first: Draft<C>, contest: Contest<C>, trial: C): Draft<C> {
  const { now } = first.scene;
  const { name } = trial.metadata;
  const { delay, interval } = contest.schedule;
  const since = first.upgrading?.basicAssessmentStartTime ?? timestamp(secondsAfter(now, delay));
  const timed = first.withRecord({ basicAssessmentStartTime: since });
  if (now < new Date(since)) return timed.waiting(`the assessment of ${name} to begin`, new Date(since));

  const [assessed, outcome] = contest.assess(timed, trial, since);
  const endedAt = assessed.upgrading?.basicAssessmentEndTime ?? timestamp(now);
  const draft = assessed.withRecord({
    assessmentResult: outcome.result,
    basicAssessmentEndTime: outcome.result === 'Unknown' ? undefined : endedAt,
  });
  if (outcome.result === 'Success') return promote(draft, contest, trial);
  if (outcome.result === 'Unknown') {
    const unfit = contest.unfit?.(trial);
    const stalled = unfit?.hasFailed ? draft.stalled('TrialUnhealthy', unfit.message) : draft;
    return stalled.waiting(outcome.waitingFor, secondsAfter(now, interval));
  }

  const message = `${name} failed its assessment: ${outcome.reasons.join('; ')}`;
  return draft
    .withRecord({ failureReasons: outcome.reasons, childStatus: trial.status })
    .withCondition(SUCCEEDED, ['False', 'Failed', message])
    .telling('UpgradeFailed', message, 'Warning');
}

function promote<C extends NumaflowObject>(
  draft: Draft<C>,
  contest: Contest<C>,
  trial: C,
  forcedBy?: string,
): Draft<C> {
  const unfit = contest.unfit?.(trial);
  if (unfit?.hasFailed) return draft.stalled('TrialUnhealthy', unfit.message);
  if (unfit) return draft.waiting(`a healthy trial: ${unfit.message}`);
  const hold = draft.holdAt(100);
  if (hold) return draft.heldBy(hold);
  const labels = {
    [numaLabels.result]: forcedBy ? 'force-promoted' : 'succeeded',
    [numaLabels.state]: 'promoted',
    [numaLabels.stateReason]: 'progressive-success',
  };
  const { promoted } = draft.family;
  return draft
    .withRecord({
      assessmentResult: 'Success',
      forcedSuccess: forcedBy ? true : undefined,
      forcedSuccessReason: forcedBy,
    })
    .writing(
      revise(draft, trial, { ...contest.crown?.(draft, trial), labels }, `promote ${trial.metadata.name}`),
      promoted ? retire(draft, promoted, 'progressive-success') : [],
    );
}
