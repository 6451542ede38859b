import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import type { RolloutStatus } from '../../../shared/api/argo/rollout.ts';
import { conditionOf } from '../../../shared/api/condition-list.ts';
import type { KubeEvent, Write } from '../../../shared/runtime/controller.ts';
import { patchStatus } from '../../../shared/runtime/writes.ts';
import type { Progress } from '../progress/advance.ts';
import { frozenBy, normal, type Release, warning } from '../release.ts';
import { withAlerts } from './alerts.ts';
import { conditionsFor } from './conditions.ts';
import { withObservations } from './counts.ts';
import { durationOf } from './duration.ts';
import { phaseOf } from './phase.ts';

/** Writes the whole status: the transitions made, and what was observed. Nothing if it is already so. */
export function report({ release, transitions, course }: Progress): Write[] {
  const { rollout } = release;
  const before = rollout.status ?? {};
  const observed = withObservations(release, course);
  const alerts = withAlerts(release, course, { conditions: conditionsFor(release, observed, course) });
  const judged = { ...observed, conditions: alerts.conditions, duration: durationOf(release) };
  const after = { ...judged, ...phaseOf(release, judged, course) };

  const events = [
    ...transitions.flatMap(({ events = [] }) => events),
    ...changeEvents(release, before, after),
    ...alerts.events,
  ];
  const reason = transitions.map((transition) => transition.reason).join('; ') || 'report what was observed';
  return patchStatus(argoKinds.rollout, rollout, { before, after }, { reason, events });
}

function changeEvents(release: Release, before: RolloutStatus, after: RolloutStatus): KubeEvent[] {
  const { rollout, current } = release;
  const events = [];
  if (after.currentPodHash !== before.currentPodHash && after.currentPodHash !== after.stableRS) {
    const message = `Began the update to revision ${current.revision} (${current.hash})`;
    events.push(normal(rollout, 'RolloutNotCompleted', message));
  }
  const freeze = frozenBy(release);
  if (freeze && after.message === freeze && before.message !== freeze) {
    events.push(warning(rollout, 'RolloutBlocked', `The update is ${freeze}`));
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
