import type { RolloutCondition, RolloutStatus } from '../../../shared/api/argo/rollout.ts';
import { conditionOf, withCondition, withoutCondition } from '../../../shared/api/condition-list.ts';
import type { KubeEvent, Refusal } from '../../../shared/runtime/controller.ts';
import { type Release, warning } from '../release.ts';
import type { Course } from '../strategies/course.ts';
import { unreachedPort } from '../strategies/services.ts';
import { warningsFor } from '../validation/index.ts';
import { MAX_MESSAGE_LENGTH } from './obstacle.ts';

/** A disruption budget's refusal is routine, and so is a name in use. Any other needs somebody's attention. */
const refusalsOf = ({ results }: Release) =>
  [...results.refusals].filter(([, { status }]) => status !== 429 && status !== 409);

const describe = ([write, { status, message }]: [string, Refusal]) =>
  status === 200
    ? `The API server altered our ${write}: ${message}`
    : `The API server refused to ${write}: ${message}`;

/** The runtime has Events of its own for a write that was altered, and for one that its backstop held. */
export const refusalNotices = (release: Release) =>
  refusalsOf(release)
    .filter(([, { status }]) => status !== 200 && status !== 423)
    .map((refusal) => ({
      ...warning(release.rollout, 'ReconciliationError', describe(refusal)),
      id: `${refusal[0]} ${refusal[1].status} ${release.rollout.metadata.generation}`,
    }));

/** Conditions that are present only while they hold, by their messages. */
function alertsFor(release: Release, course: Course): Record<string, string | undefined> {
  const [refusal] = refusalsOf(release).filter(([write]) => !write.endsWith('/status'));
  const alerts = { NoPodsSelected: course.noPodsSelected ?? unreachedPort(release) };
  if (release.obstacle) return alerts;
  return {
    ...alerts,
    WriteRefused: refusal && describe(refusal),
    FieldsIgnored: [...release.unknownFields, ...warningsFor(release)].join('; '),
  };
}

/** The conditions with the alerts brought up to date, and a Warning for each that is news. */
export function withAlerts(release: Release, course: Course, status: RolloutStatus) {
  let conditions: RolloutCondition[] = status.conditions ?? [];
  const events: KubeEvent[] = [];
  for (const [type, text] of Object.entries(alertsFor(release, course))) {
    const message = text?.slice(0, MAX_MESSAGE_LENGTH) || undefined;
    if (message === conditionOf(status, type)?.message) continue;
    conditions = withoutCondition(conditions, type);
    if (!message) continue;
    conditions = withCondition(conditions, { type, status: 'True', reason: type, message }, release.now);
    // A refusal has its Event even if the status cannot be written.
    if (type !== 'WriteRefused') events.push(warning(release.rollout, type, message));
  }
  return { conditions, events };
}
