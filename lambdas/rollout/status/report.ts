import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import type { RolloutStatus } from '../../../shared/api/argo/rollout.ts';
import { conditionOf } from '../../../shared/delivery/conditions.ts';
import { reasonFor } from '../../../shared/delivery/summary.ts';
import type { KubeEvent, Write } from '../../../shared/plan/controller.ts';
import { patchStatus } from '../../../shared/plan/writes.ts';
import type { Advancement } from '../progress/advance.ts';
import { normal, type Update, warning } from '../update.ts';
import { withAlerts } from './alerts.ts';
import { conditionsFor } from './conditions.ts';
import { withObservations } from './counts.ts';
import { durationOf } from './duration.ts';
import { phaseOf } from './phase.ts';

/** Writes the whole status: the decisions made, and what was observed. Nothing if it is already so. */
export function report({ update, decisions, course }: Advancement): Write[] {
  const { rollout } = update;
  const before = rollout.status ?? {};
  const observed = withObservations(update, course);
  const alerts = withAlerts(update, course, { conditions: conditionsFor(update, observed, course) });
  const judged = { ...observed, conditions: alerts.conditions, duration: durationOf(update) };
  const after = { ...judged, ...phaseOf(update, judged, course) };

  const events = [
    ...decisions.flatMap(({ events = [] }) => events),
    ...changeEvents(update, before, after),
    ...alerts.events,
  ];
  const reason = decisions.map((decision) => decision.reason).join('; ') || 'report what was observed';
  return patchStatus(argoKinds.rollout, rollout, { before, after }, { reason, events });
}

function changeEvents(update: Update, before: RolloutStatus, after: RolloutStatus): KubeEvent[] {
  const { rollout, current } = update;
  const events = [];
  if (after.currentPodHash !== before.currentPodHash && after.currentPodHash !== after.stableRS) {
    const message = `Began the update to revision ${current.revision} (${current.hash})`;
    events.push(normal(rollout, 'RolloutNotCompleted', message));
  }
  const { hold } = update;
  if (hold && after.message === hold.message && before.message !== hold.message) {
    const say =
      hold.kind === 'Blocked' || hold.kind === 'GroupStuck' || hold.kind === 'InvalidPolicy'
        ? warning
        : normal;
    events.push(say(rollout, reasonFor(hold, 'RolloutBlocked'), `The update is ${hold.message}`));
  }
  const weight = after.canary?.weights?.canary.weight;
  const earlierWeight = before.canary?.weights?.canary.weight ?? 0;
  if (weight !== undefined && weight !== earlierWeight) {
    events.push(
      normal(rollout, 'TrafficWeightUpdated', `Canary weight went from ${earlierWeight} to ${weight}`),
    );
  }
  const progressing = conditionOf(after, 'Progressing');
  const isNewReason = progressing?.reason !== conditionOf(before, 'Progressing')?.reason;
  if (isNewReason && progressing?.reason === 'ProgressDeadlineExceeded') {
    events.push(warning(rollout, progressing.reason, progressing.message));
  }
  return events;
}
