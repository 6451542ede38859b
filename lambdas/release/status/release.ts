import type { ShipperCondition } from '../../../shared/api/shipper/condition.ts';
import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import type { ReleaseStatus } from '../../../shared/api/shipper/release.ts';
import type { Hold } from '../../../shared/api/towpath/history.ts';
import { truth, withConditions } from '../../../shared/delivery/conditions.ts';
import { reasonFor } from '../../../shared/delivery/summary.ts';
import type { Kind, KubeObject } from '../../../shared/kube/object.ts';
import type { KubeEvent, Write } from '../../../shared/plan/controller.ts';
import { eventAbout, patch } from '../../../shared/plan/writes.ts';
import type { TargetedRelease } from '../lineage.ts';
import { stepsOf } from '../strategy/course.ts';
import { BLOCKED, isNews, unless } from './conditions.ts';
import { holdOnRelease, type Standing } from './standing.ts';
import { stagesOf, strategyStatus } from './strategy.ts';

export const IGNORED = 'FieldsIgnored';
const AUTOMATIC = 'AdvancingAutomatically';

export const blockedCondition = (hold: Hold | undefined): ShipperCondition => ({
  type: 'Blocked',
  status: truth(hold),
  ...(hold && { reason: reasonFor(hold, BLOCKED), message: hold.message }),
});

/** A Warning for each of these conditions that has newly gone wrong. */
export const warningsOf = (
  kind: Kind,
  object: KubeObject & { status?: { conditions?: ShipperCondition[] } },
  values: ShipperCondition[],
): KubeEvent[] =>
  values.flatMap((value) => {
    const { type, status, reason, message = '' } = value;
    const isWrong = status === truth(type === 'Blocked' || type === IGNORED);
    if (!isWrong || !reason || !isNews(object.status?.conditions, value)) return [];
    return eventAbout(kind, object, {
      type: 'Warning',
      reason: type === 'Blocked' && reason === BLOCKED ? 'RolloutBlocked' : reason,
      message,
    });
  });

export function reportRelease(version: TargetedRelease, standing: Standing): Write[] {
  const { snapshot, survey, scheduling, advance, now } = standing;
  const { name, release } = version;
  const before = release.status ?? {};
  const course = snapshot.lineage.active.includes(version) ? survey.course : undefined;
  const isHead = version === course?.head;
  const hasArrived = isHead && survey.isReached && release.spec.targetStep === course.index;
  const isComplete = version.isComplete || (hasArrived && course.isLast);
  const needsCommand = hasArrived && !course.isLast && !advance.awaits;

  const obstacle = scheduling.get(version)?.obstacle;
  const problem = misdirection(version, standing) ?? (isHead ? course.problem : undefined);
  const automatic = isHead ? (advance.stopped ?? advance.awaits) : undefined;
  const values = [
    blockedCondition(holdOnRelease(version, standing)),
    { type: 'Complete', status: truth(isComplete) },
    obstacle ? unless('Scheduled', obstacle) : { type: 'Scheduled', status: truth(!!course) },
    ...(course
      ? [
          unless(
            'StrategyExecuted',
            problem ? { reason: 'StrategyExecutionFailed', message: problem } : undefined,
          ),
        ]
      : []),
    ...(automatic ? [{ type: AUTOMATIC, status: truth(!advance.stopped), ...automatic }] : []),
  ];
  const status: ReleaseStatus = {
    conditions: withConditions('shipper', before.conditions, values, now).filter(
      ({ type }) => automatic || type !== AUTOMATIC,
    ),
    achievedStep: hasArrived ? { step: course.index, name: course.step.name } : undefined,
    strategy:
      course &&
      strategyStatus(
        before.strategy,
        { stages: stagesOf(version, survey, course), step: course.index, needsCommand },
        now,
      ),
  };

  const isNewStep = hasArrived && before.achievedStep?.step !== course.index;
  const step = `step ${course?.index} (${course?.step.name})`;
  const milestones: [boolean, string, string][] = [
    [isNewStep, 'StrategyApplied', `Reached ${step}`],
    [
      needsCommand && (isNewStep || before.strategy?.state?.waitingForCommand !== 'True'),
      'WaitingForCommand',
      `Raise spec.targetStep to go on from ${step}`,
    ],
    [isComplete && !version.isComplete, 'ReleaseCompleted', `${name} has reached its last step everywhere`],
  ];
  const events = [
    ...warningsOf(shipperKinds.release, release, values).filter(
      ({ reason }) => !isComplete || reason !== 'RolloutBlocked',
    ),
    ...milestones
      .filter(([isPassed]) => isPassed)
      .map(([, reason, message]) => eventAbout(shipperKinds.release, release, { reason, message })),
  ];
  const reason = isNewStep ? `report that ${name} has reached ${step}` : `report on ${name}`;
  return patch(shipperKinds.release, release, { status }, { reason, events });
}

function misdirection(version: TargetedRelease, { snapshot }: Standing): string | undefined {
  const newest = snapshot.lineage.versions.at(-1);
  if (version === newest || !version.isComplete) return undefined;
  if (version.release.spec.targetStep === stepsOf(version).length - 1) return undefined;
  return `spec.targetStep is ignored, since ${newest?.name} is newer`;
}
