import type { RolloutCondition, RolloutStatus } from '../../../shared/api/argo/rollout.ts';
import { conditionOf, withConditions, withoutCondition } from '../../../shared/delivery/conditions.ts';
import type { KubeEvent, Refusal } from '../../../shared/plan/controller.ts';
import type { Course } from '../strategies/course.ts';
import { unreachedPort } from '../strategies/services.ts';
import { type Update, warning } from '../update.ts';
import { warningsFor } from '../validation/index.ts';
import { MAX_PROBLEM_LENGTH } from './obstacle.ts';

/** A disruption budget's refusal is routine, and so is a name in use. Any other needs somebody's attention. */
const refusalsOf = ({ results }: Update) =>
  [...results.refusals].filter(([, { status }]) => status !== 429 && status !== 409);

const describe = ([write, { status, message }]: [string, Refusal]) =>
  status === 200
    ? `The API server altered our ${write}: ${message}`
    : `The API server refused to ${write}: ${message}`;

/** The runtime has Events of its own for a write that was altered, and for one that its backstop held. */
export const refusalNotices = (update: Update) =>
  refusalsOf(update)
    .filter(([, { status }]) => status !== 200 && status !== 423)
    .map((refusal) => ({
      ...warning(update.rollout, 'ReconciliationError', describe(refusal)),
      id: `${refusal[0]} ${refusal[1].status} ${update.rollout.metadata.generation}`,
    }));

/** Conditions that are present only while they hold, by their messages. */
function alertsFor(update: Update, course: Course): Record<string, string | undefined> {
  const [refusal] = refusalsOf(update).filter(([write]) => !write.endsWith('/status'));
  const alerts = { NoPodsSelected: course.noPodsSelected ?? unreachedPort(update) };
  if (update.obstacle) return alerts;
  return {
    ...alerts,
    WriteRefused: refusal && describe(refusal),
    FieldsIgnored: [...update.unknownFields, ...warningsFor(update)].join('; '),
  };
}

/** The conditions with the alerts brought up to date, and a Warning for each that is news. */
export function withAlerts(update: Update, course: Course, status: RolloutStatus) {
  let conditions: RolloutCondition[] = status.conditions ?? [];
  const events: KubeEvent[] = [];
  for (const [type, text] of Object.entries(alertsFor(update, course))) {
    const message = text?.slice(0, MAX_PROBLEM_LENGTH) || undefined;
    if (message === conditionOf(status, type)?.message) continue;
    conditions = withoutCondition(conditions, type);
    if (!message) continue;
    conditions = withConditions(
      'argo',
      conditions,
      [{ type, status: 'True', reason: type, message }],
      update.now,
    );
    // A refusal has its Event even if the status cannot be written.
    if (type !== 'WriteRefused') events.push(warning(update.rollout, type, message));
  }
  return { conditions, events };
}
