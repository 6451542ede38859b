import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { applicationAnnotations, releaseAnnotations } from '../../../shared/api/shipper/names.ts';
import { OVERRIDE_ANNOTATION } from '../../../shared/api/shipper/rollout-block.ts';
import { describeVerdict, endRuns, hasFailed, verdictOn } from '../../../shared/delivery/analysis-gate.ts';
import { qualifiedName, shipperBlockOn } from '../../../shared/delivery/blocks.ts';
import { withConditions } from '../../../shared/delivery/conditions.ts';
import { timestamp } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { secondsAfter } from '../../../shared/plan/time.ts';
import { eventAbout, patch, remove } from '../../../shared/plan/writes.ts';
import type { TargetedRelease } from '../lineage.ts';
import type { Observed } from '../snapshot.ts';
import type { Cause } from '../status/conditions.ts';
import { runName, startAnalysis } from './analysis.ts';
import { type AdvanceRule, progressOf, type StepVisit } from './annotations.ts';
import { type StepInForce, stepsOf } from './course.ts';

/** What `towpath.dev/advance` makes of the head's step. With neither cause, the step is not automatic. */
export interface Advance {
  writes: Write[];
  /** The step will end by itself, once this has happened. */
  awaits?: Cause;
  /** It was meant to, but needs a command. */
  stopped?: Cause;
  wakeAt?: Date;
}

interface Moment {
  snapshot: Observed;
  course: StepInForce;
  /** Whether every cluster is as the step asks. */
  isReached: boolean;
  now: Date;
}

/** Templates are not watched. */
const RECHECK_SECONDS = 30;

const stop = (reason: string, message: string): Advance => ({ writes: [], stopped: { reason, message } });

export function planAdvance(moment: Moment): Advance {
  const { snapshot, course } = moment;
  const { head } = course;
  const failure = heedFailure(moment);
  if (failure) return failure;
  if (head !== snapshot.lineage.versions.at(-1)) return { writes: [] };
  const { rules } = snapshot;
  if (rules.ok && rules.value.size === 0) return { writes: [] };
  if (course.isFinished || head.release.spec.targetStep !== course.index) return { writes: [] };

  const progress = progressOf(head.release);
  if (progress?.step !== course.index) {
    return {
      writes: record(course, nextVisit(progress, course.index), `note the start of step ${course.index}`),
    };
  }
  if (!rules.ok) return stop('InvalidAnnotation', rules.problem);
  const stray = strayRule(rules.value, course);
  if (stray) return stop('InvalidAnnotation', stray);

  const rule = course.isLast ? undefined : rules.value.get(course.step.name);
  if (!rule) return { writes: [] };
  if (progress.step < progress.furthest)
    return stop('SteppedBack', 'a step that was gone back to is not automatic');
  return follow(rule, progress, moment);
}

/** Ends the runs whose verdict nobody is waiting for. */
export function endStrayRuns({ analysis, rules }: Observed, course: StepInForce | undefined): Write[] {
  const progress = course && progressOf(course.head.release);
  const isWanted =
    progress && (!rules.ok || strayRule(rules.value, course) || rules.value.get(course.step.name)?.analysis);
  return endRuns(analysis.ok ? analysis.value.runs : [], isWanted ? [runName(course.head, progress)] : []);
}

/** A failed run of the step in hand aborts, whatever has become of the rules and templates that asked for it. */
function heedFailure(moment: Moment): Advance | undefined {
  const { snapshot, course } = moment;
  const { analysis, rules } = snapshot;
  const progress = progressOf(course.head.release);
  if (!analysis.ok || course.isFinished || progress?.step !== course.index) return undefined;
  // Taking a step's analysis out of valid rules is the user's word that its verdict is not wanted.
  const isRuleSound = rules.ok && !strayRule(rules.value, course);
  if (isRuleSound && !rules.value.get(course.step.name)?.analysis) return undefined;
  const name = runName(course.head, progress);
  const run = analysis.value.runs.find(({ metadata }) => metadata.name === name);
  if (!run || !hasFailed(verdictOn(run))) return undefined;

  const message = describeVerdict(name, verdictOn(run));
  if (course.incumbent) return { writes: abort(message, moment) };
  // With nothing to go back to, an abort would only start this Release again.
  return stop('AnalysisRunFailed', `${message}, and there is no incumbent to go back to`);
}

function strayRule(rules: Map<string, AdvanceRule>, { head }: StepInForce): string | undefined {
  const names = stepsOf(head).map(({ name }) => name);
  const stray = [...rules.keys()].find((name) => !names.slice(0, -1).includes(name));
  if (stray === undefined) return undefined;
  const fault = names.includes(stray) ? 'is the last step' : 'is not the name of a step';
  return `${applicationAnnotations.advance}: ${JSON.stringify(stray)} ${fault}`;
}

const nextVisit = (last: StepVisit | undefined, step: number): StepVisit => ({
  step,
  furthest: Math.max(step, last?.furthest ?? 0),
  visit: (last?.visit ?? 0) + 1,
  run: last?.run,
});

const stored = (progress: StepVisit) => ({
  metadata: { annotations: { [releaseAnnotations.progress]: JSON.stringify(progress) } },
});

const record = ({ head }: StepInForce, progress: StepVisit, reason: string): Write[] =>
  patch(shipperKinds.release, head.release, stored(progress), { reason });

function follow(rule: AdvanceRule, progress: StepVisit, moment: Moment): Advance {
  const { course, isReached, now } = moment;
  const { head, index } = course;
  const arriving = { writes: [], awaits: { reason: 'Waiting', message: `step ${index} to be reached` } };
  if (!progress.reachedAt) {
    if (!isReached) return arriving;
    // Rounded up, so that no wait ends early.
    const reachedAt = timestamp(secondsAfter(now, 0.999));
    return { writes: record(course, { ...progress, reachedAt }, `note that step ${index} is reached`) };
  }

  const verdict = rule.analysis && judge(rule.analysis, progress, moment);
  if (verdict) return verdict;
  const due = new Date(Date.parse(progress.reachedAt) + (rule.after ?? 0));
  if (rule.after && now < due) {
    const message = `the wait at step ${index} to end at ${timestamp(due)}`;
    return { writes: [], awaits: { reason: 'Waiting', message }, wakeAt: due };
  }
  if (!isReached || course.halt !== undefined) return arriving;

  const why = rule.analysis ? 'its analysis passed' : 'its wait is over';
  const message = `Step ${index} has ended, since ${why}`;
  const events = [eventAbout(shipperKinds.release, head.release, { reason: 'StepAdvanced', message })];
  const changes = { ...stored(nextVisit(progress, index + 1)), spec: { targetStep: index + 1 } };
  const reason = `advance ${head.name} to step ${index + 1}, since ${why}`;
  return { writes: patch(shipperKinds.release, head.release, changes, { reason, events }) };
}

/** Undefined once the analysis has passed. */
function judge(
  request: NonNullable<AdvanceRule['analysis']>,
  progress: StepVisit,
  moment: Moment,
): Advance | undefined {
  const { snapshot, course, now } = moment;
  const { analysis, application } = snapshot;
  if (!analysis.ok) return stop('InvalidAnalysis', analysis.problem);
  const name = runName(course.head, progress);
  const awaits = { reason: 'Analyzing', message: `AnalysisRun ${name} to pass` };
  const run = analysis.value.runs.find(({ metadata }) => metadata.name === name);
  if (!run) {
    if (course.halt !== undefined) return { writes: [], awaits };
    const start = startAnalysis(name, request, { application, course, analysis: analysis.value });
    if (!start.ok)
      return { ...stop('InvalidAnalysis', start.problem), wakeAt: secondsAfter(now, RECHECK_SECONDS) };
    const named = record(course, { ...progress, run: name }, `name AnalysisRun ${name}`);
    return { writes: [...named, ...start.value], awaits };
  }

  const verdict = verdictOn(run);
  if (verdict.phase === 'Inconclusive')
    return stop('AnalysisRunInconclusive', describeVerdict(name, verdict));
  return verdict.phase === 'Successful' ? undefined : { writes: [], awaits };
}

/** The cause is saved on the Application first, since the Release takes its own status with it. */
function abort(
  message: string,
  { snapshot: { application, blocks }, course: { head }, now }: Moment,
): Write[] {
  const cause = { reason: 'AnalysisRunFailed', message: `Aborted ${head.name}: ${message}` };
  const conditions = withConditions(
    'shipper',
    application.status?.conditions,
    [{ type: 'Aborting', status: 'True', ...cause }],
    now,
  );
  const events = [eventAbout(shipperKinds.application, application, { type: 'Warning', ...cause })];
  return [
    ...patch(
      shipperKinds.application,
      application,
      { status: { conditions } },
      { reason: `record why ${head.name} is aborted` },
    ),
    ...(shipperBlockOn(head.release, blocks)
      ? overrideAll(head, blocks)
      : remove(shipperKinds.release, head.release, {
          reason: `abort ${head.name}, whose analysis failed`,
          events,
        })),
  ];
}

/** Admission lets only the controller's own group past a block, and `towpath run` signs in as its user. */
function overrideAll({ name, release }: TargetedRelease, blocks: Observed['blocks']): Write[] {
  const annotations = { [OVERRIDE_ANNOTATION]: blocks.map(qualifiedName).sort().join() };
  const reason = `let the abort of ${name} past the blocks`;
  return patch(shipperKinds.release, release, { metadata: { annotations } }, { reason });
}
