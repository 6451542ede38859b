import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { shipperBlockOn } from '../../../shared/delivery/blocks.ts';
import { conditionOf, truth, withConditions } from '../../../shared/delivery/conditions.ts';
import { waitFor } from '../../../shared/delivery/hold.ts';
import type { Plan, Write } from '../../../shared/plan/controller.ts';
import { patch } from '../../../shared/plan/writes.ts';
import { type Cause, unless } from './conditions.ts';
import { blockedCondition, IGNORED, reportRelease, warningsOf } from './release.ts';
import { holdOnRelease, type Standing } from './standing.ts';
import { stagesOf } from './strategy.ts';
import { reportTargets } from './targets.ts';

/** The parts go before the whole, so that whoever sees a Release's status finds its targets' up to date. */
export function report(standing: Standing): Pick<Plan, 'writes' | 'waitingFor' | 'terminal'> {
  const { snapshot, survey, now } = standing;
  const { spec, lineage, charts } = snapshot;
  const waitingFor = waitOf(standing);
  const broken = [...charts.values()].flatMap((chart) => (chart.ok || chart.isPassing ? [] : chart.message));
  return {
    writes: [
      ...lineage.active.flatMap((version) => reportTargets(version, survey.sites, now)),
      ...lineage.versions.flatMap((version) => reportRelease(version, standing)),
      ...reportApplication(standing, waitingFor),
    ],
    waitingFor,
    terminal: spec.ok ? (broken[0] ?? survey.course?.problem) : spec.problem,
  };
}

function waitOf(standing: Standing): string | undefined {
  const { snapshot, survey, scheduling, refusal } = standing;
  const { application, spec, lineage, resolution, blocks } = snapshot;
  const [misfit] = lineage.misfits;
  const newest = lineage.versions.at(-1);
  const obstacle = newest && scheduling.get(newest)?.obstacle;
  const block = shipperBlockOn(application, blocks);

  if (!spec.ok) return `a valid Application: ${spec.problem}`;
  if (misfit) return `a Release to be mended or deleted: ${misfit.message}`;
  if (refusal) return `a write to be accepted: ${refusal}`;
  if (resolution?.ok === false) return `the chart to be found: ${resolution.message}`;
  const hold = newest && scheduling.get(newest)?.hold;
  if (hold) return waitFor(hold);
  if (obstacle) return `${newest.name} to be scheduled: ${obstacle.message}`;
  const next = waitAtStep(standing) ?? survey.leftovers[0]?.waitingFor;
  return next ?? (block && `a block to be lifted before any new Release: ${block.message}`);
}

function waitAtStep({ survey, advance }: Standing): string | undefined {
  const { course } = survey;
  if (!course) return undefined;
  const { head, index, hold, problem } = course;
  if (problem) return `a step that can be taken: ${problem}`;
  if (hold) return waitFor(hold);
  const unmet = stagesOf(head, survey, course).find(({ lacks }) => lacks);
  if (unmet) return `the ${unmet.aspect} of ${unmet.version.name} at step ${index}: ${unmet.lacks}`;
  if (course.isLast) return undefined;
  const command = `spec.targetStep of ${head.name} to be raised from ${index}`;
  return advance.awaits?.message ?? (advance.stopped ? `${command}: ${advance.stopped.message}` : command);
}

function reportApplication(standing: Standing, waitingFor: string | undefined): Write[] {
  const { snapshot, survey, refusal, now } = standing;
  const { application, spec, ignored, lineage, resolution, blocks } = snapshot;
  const before = application.status?.conditions;
  const newest = lineage.versions.at(-1);
  const [misfit] = lineage.misfits;
  const causeOf = (reason: string, message: string | undefined): Cause | undefined =>
    message === undefined ? undefined : { reason, message };

  // The cause of the last abort stays in view until another Release is under way.
  const abort = conditionOf({ conditions: before }, 'Aborting');
  const isOver = !newest?.isComplete;
  const isAborting =
    abort?.status === 'True' && !isOver && (!survey.isReached || survey.leftovers.length > 0);
  const aborting = { ...(!isOver && abort), type: 'Aborting', status: truth(isAborting) };
  const isRolling = isAborting || !newest?.isComplete;
  const unresolved =
    resolution?.ok === false ? causeOf('ChartVersionResolutionFailed', resolution.message) : undefined;
  const unknown = causeOf('UnknownField', ignored.join('; ') || undefined);
  // A block on the Release alone is the Release's to report.
  const hold = newest && holdOnRelease(newest, standing);
  const faults = [
    ...(unknown ? [{ type: IGNORED, status: 'True', ...unknown }] : []),
    blockedCondition(shipperBlockOn(application, blocks) ?? (hold?.kind === 'Blocked' ? undefined : hold)),
    unless(
      'ReleaseSynced',
      spec.ok ? causeOf('WriteRefused', refusal) : causeOf('InvalidSpec', spec.problem),
    ),
    unless('ValidHistory', misfit && causeOf(misfit.reason, misfit.message)),
    unresolved
      ? unless('RollingOut', unresolved)
      : {
          type: 'RollingOut',
          status: newest ? truth(isRolling) : 'Unknown',
          ...(isRolling && waitingFor && { message: `Waiting for ${waitingFor}` }),
        },
  ];
  const status = {
    history: lineage.versions.map(({ name }) => name),
    conditions: withConditions('shipper', before, [...faults, aborting], now).filter(
      ({ type }) => unknown || type !== IGNORED,
    ),
  };
  const events = warningsOf(shipperKinds.application, application, faults);
  return patch(
    shipperKinds.application,
    application,
    { status },
    { reason: 'report on the Application', events },
  );
}
