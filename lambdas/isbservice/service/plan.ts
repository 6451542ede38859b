import type { NumaflowObject } from '../../../shared/api/numaplane/numaflow.ts';
import { PAUSE_AND_DRAIN, PROGRESSIVE } from '../../../shared/api/numaplane/status.ts';
import type { NewMeta } from '../../../shared/kube/object.ts';
import type { Plan } from '../../../shared/plan/controller.ts';
import { secondsAfter } from '../../../shared/plan/time.ts';
import { patch, remove } from '../../../shared/plan/writes.ts';
import { createPromoted, retire, revise, tidy } from '../children.ts';
import { Draft, sides, type Tried } from '../draft.ts';
import { finalize, withFinalizer } from '../finalizer.ts';
import { noteMatch, riskIn, writtenFrom } from '../likeness.ts';
import { awaitDrain } from '../pipeline/contents.ts';
import { type Contest, progress } from '../progressive.ts';
import { restFromChangeTo } from '../refused-change.ts';
import { pauseTimes, RECHECK_SECONDS, report, withHealth } from '../report.ts';
import type { Risk, Shape } from '../risk.ts';
import type { Scene, ServiceRollout } from '../snapshot.ts';
import { type ChildChange, strategyFor } from '../strategy.ts';
import { assessService } from './assess.ts';
import { compareService, defineService, emptiesBuffers, type ServiceIntent } from './define.ts';
import { serviceHealth, unfitness, unsettled } from './health.ts';
import { keepBudget, riderChanges } from './riders.ts';
import { hasUnwatchedUser, obstacleTo, stillBusy, useOf } from './users.ts';

const PAUSING = 'PausingPipelines';

export function planService(scene: Scene, rollout: ServiceRollout): Plan {
  const first = new Draft(sides.service, scene, rollout, scene.services);
  const draft = rollout.object.metadata.deletionTimestamp
    ? finalize(endPause(first), (service) => useOf(scene, service))
    : lookAfter(first, rollout.intent);
  const { promoted } = draft.family;
  const isStarting = promoted && unfitness(scene, promoted)?.hasFailed === false;
  return report(
    withPauseRequest(
      promoted ? withHealth(draft, promoted, serviceHealth(scene, promoted), !!isStarting) : draft,
    ),
  );
}

function lookAfter(first: Draft, intent: ServiceIntent | undefined): Draft {
  const { object, scene } = first;
  const { promoted, trial, recyclable } = first.family;
  const why = { reason: `add the finalizer to ${object.metadata.name}` };
  const [tidied, isTidy] = tidy(
    first.writing(patch(sides.service.kind, object, { metadata: withFinalizer(object) }, why)),
  );
  const draft =
    isTidy && intent ? upgrade(tidied, intent) : !intent || tidied.hasRefusal ? endPause(tidied) : tidied;
  const budgets = [promoted, trial].map((service) => (service ? keepBudget(scene, service) : []));
  return recyclable.reduce(recycle, draft.writingEach(budgets));
}

function riskTo({ scene }: Draft, intent: ServiceIntent, service: NumaflowObject): Risk {
  const risk = riskIn(compareService(intent, service), intent);
  const isMild = risk === 'none' || risk === 'plain';
  const isForTrial =
    intent.config.strategy === 'progressive' && riderChanges(scene, intent.spec, service).needsTrial;
  return isMild && isForTrial ? 'progressive' : risk;
}

function defineNew(intent: ServiceIntent, name: NewMeta): Shape {
  const wanted = defineService(intent, name);
  const annotations = { ...wanted.metadata.annotations, ...writtenFrom(wanted, 1) };
  return { ...wanted, metadata: { ...wanted.metadata, annotations } };
}

function upgrade(first: Draft, intent: ServiceIntent): Draft {
  const { promoted, trial } = first.family;
  if (!promoted && !trial) return createPromoted(first, intent.numbers, (name) => defineNew(intent, name));
  const draft = first.writingEach(
    [promoted, trial].map((child) => (child ? noteMatch(first, compareService(intent, child), intent) : [])),
  );
  if (!promoted) return progress(draft, contestFor(draft.scene, intent));
  const risk = riskTo(draft, intent, promoted);
  const change = { risk, destroys: emptiesBuffers(promoted, risk) };
  const strategy = strategyFor(draft, change, intent.config);
  if (strategy === PROGRESSIVE) return progress(draft, contestFor(draft.scene, intent));
  return withRiders(inPlace(draft, intent, promoted, change, strategy === PAUSE_AND_DRAIN), intent, promoted);
}

function inPlace(
  first: Draft,
  intent: ServiceIntent,
  service: NumaflowObject,
  change: ChildChange,
  needsPause: boolean,
): Draft {
  if (change.risk === 'none') return endPause(first);
  const hold = first.holdAt(100);
  if (hold) return endPause(first.heldBy(hold));
  const [draft, isResting] = needsPause ? restFromChangeTo(first, service) : [first, false];
  if (isResting) return endPause(draft);
  const obstacle = obstacleTo(draft.scene, service, change, needsPause);
  if (obstacle) return endPause(draft.stalled(obstacle.reason, obstacle.message));
  const [paused, isReady] = needsPause ? pausePipelines(draft, service, change) : [draft, true];
  return isReady ? apply(paused, intent, service, change.risk) : paused;
}

function withRiders(draft: Draft, intent: ServiceIntent, service: NumaflowObject): Draft {
  const { writes, statuses } = riderChanges(draft.scene, intent.spec, service);
  if (writes.length === 0) return draft.withStatus({ riders: statuses });
  const hold = draft.holdAt(100);
  return hold ? draft.heldBy(hold) : draft.writingEach(writes).waiting('its riders to be written');
}

/** Raises the pause request. Pipelines count as paused only under a request that was saved before they were read. */
function pausePipelines(first: Draft, service: NumaflowObject, change: ChildChange): Tried<Draft> {
  const busy = stillBusy(first.scene, service, change);
  const draft = busy.reduce(
    (each, pipeline) =>
      change.destroys
        ? awaitDrain(each, pipeline)
        : each.waiting(`Pipeline ${pipeline.metadata.name} to pause`),
    first.withStatus({ upgradeInProgress: PAUSE_AND_DRAIN }),
  );
  return [draft, busy.length === 0 && first.saved.upgradeInProgress === PAUSE_AND_DRAIN];
}

/** Lowers the pause request, unless the service is in the middle of a change. */
function endPause(draft: Draft): Draft {
  if (draft.status.upgradeInProgress !== PAUSE_AND_DRAIN) return draft;
  const { promoted, all } = draft.family;
  const remaining = promoted && unsettled(draft.scene, promoted);
  if (remaining) return draft.waiting(`the service to settle: ${remaining}`);
  if (!promoted && all.length > 0) return draft.waiting('the service to be recreated');
  return draft.withStatus({ upgradeInProgress: undefined });
}

function apply(draft: Draft, intent: ServiceIntent, service: NumaflowObject, risk: Risk): Draft {
  const wanted = defineService(intent, service.metadata);
  const { name } = service.metadata;
  // With the dry run's spec, what a webhook added at creation is not taken away.
  const spec = intent.stored?.get(name) ?? wanted.spec;
  const writes =
    risk === 'recreate'
      ? retire(draft, service, 'delete-recreate')
      : revise(draft, service, { ...wanted.metadata, spec, wanted }, `update ${name}`);
  return draft.writing(writes).waiting(`${name} to be changed`);
}

const contestFor = (scene: Scene, intent: ServiceIntent): Contest<NumaflowObject> => ({
  schedule: intent.schedule,
  numbers: intent.numbers,
  forcedBy: intent.spec.strategy?.progressive?.forcePromote ? 'rollout_configuration' : undefined,
  differs: (draft, service) => riskTo(draft, intent, service) !== 'none',
  define: (draft, name, promoted) => [
    draft.withProgress({ promotedISBServiceStatus: { name: promoted.metadata.name } }),
    defineNew(intent, name),
  ],
  equip(draft, trial) {
    const { writes, statuses } = riderChanges(scene, intent.spec, trial);
    return [
      draft.writingEach(writes).withRecord({ riders: statuses }),
      writes.length + keepBudget(scene, trial).length === 0,
    ];
  },
  assess: (draft, trial) => [draft, assessService(scene, trial)],
  unfit: (trial) => unfitness(scene, trial),
});

function recycle(draft: Draft, service: NumaflowObject): Draft {
  const { scene } = draft;
  const why = { reason: `delete ${service.metadata.name}, which no pipeline uses` };
  const use = useOf(scene, service);
  if (!use) return draft.writing(remove(sides.service.childKind, service, why));
  return draft
    .waitingLater(`${service.metadata.name} to fall out of use: ${use}`)
    .waking(hasUnwatchedUser(scene, service) ? secondsAfter(scene.now, RECHECK_SECONDS) : undefined);
}

function withPauseRequest(draft: Draft): Draft {
  const { status, waitingFor } = draft.found;
  const isPausing = status.upgradeInProgress === PAUSE_AND_DRAIN;
  const message = waitingFor ? `Waiting for ${waitingFor}` : 'Pipelines must pause';
  const noted = draft
    .withStatus({ pauseRequestStatus: pauseTimes(draft, PAUSING, isPausing, status.pauseRequestStatus) })
    .withCondition(
      PAUSING,
      isPausing ? ['True', 'Pause', message] : ['False', 'NoPause', 'No pause is needed'],
    );
  return isPausing && draft.saved.upgradeInProgress !== PAUSE_AND_DRAIN
    ? noted.telling('PipelinesPaused', 'Pausing pipelines to change their service')
    : noted;
}
