import { argoAnnotations, argoLabels } from '../../shared/api/argo/names.ts';
import { managedServices } from '../../shared/api/argo/rollout-references.ts';
import type { Rollout } from '../../shared/api/argo/rollout.ts';
import type { LabelSelector } from '../../shared/api/core.ts';
import { isControlledBy } from '../../shared/kube/object.ts';
import type { Plan } from '../../shared/plan/controller.ts';
import { earliest } from '../../shared/plan/time.ts';
import { keepTrials } from './analysis/upkeep.ts';
import type { Question } from './calls.ts';
import { remember } from './memory.ts';
import { withStatus } from './permission.ts';
import { abortOrder } from './progress/abort-order.ts';
import { advance } from './progress/advance.ts';
import { notedFirst, settlingFor, sightingsAfter, type Situation } from './situation.ts';
import { refusalNotices, withAlerts } from './status/alerts.ts';
import { withObservations } from './status/counts.ts';
import { explainObstacle, reportObstacle } from './status/obstacle.ts';
import { firstMove, isRefused } from './strategies/course.ts';
import { keepServing } from './strategies/keep-serving.ts';
import { droppedServices, isWorkable, termsOf, under } from './terms.ts';
import { isBlind, type Obstacle, replicasOf, type Update, warning } from './update.ts';

/**
 * Looks after the versions that are live while an obstacle keeps the spec from being acted on. It is the usual
 * planner, halted, on the terms in force: an abort, a failed analysis and a change of size all go through.
 */
export function planCare(situation: Situation, obstacle: Obstacle): Plan<Question> {
  const { live, versions, memory, now } = situation;
  const stored = live.rollout.status ?? {};
  const order = abortOrder(live, versions, memory);
  const running = runningUpdate(situation, obstacle, order === 'after');
  if (!running) {
    if (obstacle.kind === 'starting') return { writes: [] };
    const subject = { ...live, obstacle, now };
    const writes = [...reportObstacle(subject, stored), ...keepServing(live, versions)];
    return { ...explainObstacle(subject, stored), writes };
  }

  const { update, decisions, course, wait } = advance(running);
  const subject = { ...live, rollout: update.rollout, obstacle, now };
  const isGlimpse = obstacle.kind === 'starting' || isBlind(update);
  const observed = isGlimpse ? update.status : withObservations(update, course);
  const alerts = isGlimpse
    ? { conditions: observed.conditions, events: [] }
    : withAlerts(update, course, observed);
  const status =
    isGlimpse && decisions.length === 0
      ? []
      : reportObstacle(
          subject,
          { ...observed, conditions: alerts.conditions },
          { decisions, events: alerts.events },
        );

  const moves = firstMove(update, [
    decisions.some(({ isSaved }) => !isSaved) ? status : [],
    course.move,
    decisions.length > 0 ? status : [],
    isGlimpse ? [] : keepTrials(update, course).writes.filter(({ op }) => op !== 'create'),
    status,
  ]);
  if (obstacle.kind === 'starting' && (moves.length === 0 || isRefused(update, moves))) return { writes: [] };

  const isRewired = obstacle.kind === 'rewiring' && course.isRewired && moves.length === 0;
  const note = remember(versions, {
    terms: isRewired ? termsOf(obstacle.to) : memory.terms,
    sightings: sightingsAfter(update, course),
    abortedTemplate: order === 'after' && update.status.abort ? live.templateHash : undefined,
  });
  const explanation = explainObstacle(subject, update.status);
  return {
    waitingFor: wait.waitingFor,
    ...explanation,
    writes: notedFirst(update, note, moves),
    calls: moves.length === 0 || moves === status ? course.calls : [],
    wakeAt: earliest(wait.until, course.wakeAt),
    notices: [
      ...(explanation.notices ?? []),
      ...(obstacle.kind === 'refused' ? [] : refusalNotices(update)),
      ...(order === 'unknown' ? [unknownOrder(live.rollout)] : []),
    ],
  };
}

const unknownOrder = (rollout: Rollout) => ({
  ...warning(
    rollout,
    'AbortOrderUnknown',
    'An abort and a new template came too close together to tell which was first. The abort does not stop the new template: send it again if it should',
  ),
  id: `unknown-order ${rollout.metadata.generation}`,
});

/** The last version that started, under the terms in force. Absent if there is none, or if no terms are known. */
function runningUpdate(
  situation: Situation,
  obstacle: Obstacle,
  isAbortedAhead: boolean,
): Update | undefined {
  const { live, now, results, rules } = situation;
  const versions = situation.versions.filter(({ replicaSet }) => isControlledBy(replicaSet, live.rollout));
  const stored = live.rollout.status ?? {};
  const stable = versions.find(({ hash }) => hash === stored.stableRS);
  const current = versions.find(({ hash }) => hash === stored.currentPodHash) ?? stable;
  if (!current || !stable || !(live.terms ?? isWorkable(termsOf(live.rollout)))) return undefined;
  const inForce = live.terms ? under(live.rollout, live.terms) : live.rollout;

  // With no update under way, an abort that is meant for the next template stays in the status for it.
  const status = isAbortedAhead && current === stable ? { ...stored, abort: undefined } : stored;
  const rollout = { ...inForce, status };
  const asked = replicasOf(rollout);
  const { template, selector } = current.replicaSet.spec;
  const facts = {
    ...live,
    state: 'observed' as const,
    rollout,
    objects: withoutReleased(live, inForce),
    template,
    templateHash: '',
    selector: withoutHash(selector),
    unknownFields: [],
    now,
    results,
    rules,
    settling: settlingFor(situation, rollout, obstacle),
    obstacle,
    replicas: asked >= 0 ? asked : (stable.sizedFor ?? stable.size),
    versions,
    current,
  };
  return withStatus(facts, status);
}

function withoutHash({ matchLabels = {}, ...rest }: LabelSelector): LabelSelector {
  const labels = Object.entries(matchLabels).filter(([key]) => key !== argoLabels.podHash);
  return { ...rest, matchLabels: Object.fromEntries(labels) };
}

/** A Service that the spec has dropped, and that has been released for another Rollout, is not ours to take back. */
function withoutReleased({ rollout, objects }: Situation['live'], inForce: Rollout) {
  const dropped = managedServices(rollout).length > 0 ? droppedServices(inForce, rollout) : [];
  return Object.fromEntries(
    Object.entries(objects).filter(
      ([, { kind, metadata }]) =>
        kind !== 'Service' ||
        !dropped.includes(metadata.name) ||
        metadata.annotations?.[argoAnnotations.managedBy],
    ),
  );
}
