import type { NumaflowObject } from '../../../shared/api/numaplane/numaflow.ts';
import { PAUSE_AND_DRAIN, PROGRESSIVE } from '../../../shared/api/numaplane/status.ts';
import type { NewMeta } from '../../../shared/kube/object.ts';
import type { Plan } from '../../../shared/plan/controller.ts';
import { secondsAfter } from '../../../shared/plan/time.ts';
import { patch, remove } from '../../../shared/plan/writes.ts';
import { createPromoted, retire, revise, tidy } from '../children.ts';
import { Draft, sides } from '../draft.ts';
import { finalize, withFinalizer } from '../finalizer.ts';
import { noteMatch, riskIn, writtenFrom } from '../likeness.ts';
import { awaitDrain } from '../pipeline/contents.ts';
import { type Contest, progress } from '../progressive.ts';
import { isRestingFromChangeTo } from '../refused-change.ts';
import { pauseTimes, RECHECK_SECONDS, report, reportHealth } from '../report.ts';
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
  const draft = new Draft(sides.service, scene, rollout, scene.services);
  const { object, intent } = rollout;
  const { promoted, trial, recyclable } = draft.family;
  if (object.metadata.deletionTimestamp) {
    endPause(draft);
    finalize(draft, (service) => useOf(scene, service));
  } else {
    const why = { reason: `add the finalizer to ${object.metadata.name}` };
    draft.write(patch(sides.service.kind, object, { metadata: withFinalizer(object) }, why));
    if (tidy(draft) && intent) upgrade(draft, intent);
    else if (!intent || draft.isRefused(draft.sequences.flat())) endPause(draft);
    for (const service of [promoted, trial]) if (service) draft.write(keepBudget(scene, service));
    for (const service of recyclable) recycle(draft, service);
  }
  if (promoted) {
    const isStarting = unfitness(scene, promoted)?.hasFailed === false;
    reportHealth(draft, promoted, serviceHealth(scene, promoted), isStarting);
  }
  reportPause(draft);
  return report(draft);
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

function upgrade(draft: Draft, intent: ServiceIntent): void {
  const { promoted, trial } = draft.family;
  if (!promoted && !trial) return createPromoted(draft, intent.numbers, (name) => defineNew(intent, name));
  for (const child of [promoted, trial]) if (child) noteMatch(draft, compareService(intent, child), intent);
  if (!promoted) return progress(draft, contestFor(draft, intent));
  const risk = riskTo(draft, intent, promoted);
  const change = { risk, destroys: emptiesBuffers(promoted, risk) };
  const strategy = strategyFor(draft, change, intent.config);
  if (strategy === PROGRESSIVE) return progress(draft, contestFor(draft, intent));

  const needsPause = strategy === PAUSE_AND_DRAIN;
  if (!mayChange(draft, promoted, change, needsPause)) endPause(draft);
  else if (!needsPause || havePaused(draft, promoted, change)) apply(draft, intent, promoted, risk);

  const riders = riderChanges(draft.scene, intent.spec, promoted);
  if (riders.writes.length === 0) {
    draft.status.riders = riders.statuses;
  } else if (!draft.isBlocked()) {
    for (const writes of riders.writes) draft.write(writes);
    draft.wait('its riders to be written');
  }
}

function mayChange(draft: Draft, service: NumaflowObject, change: ChildChange, needsPause: boolean): boolean {
  if (change.risk === 'none' || draft.isBlocked()) return false;
  if (needsPause && isRestingFromChangeTo(draft, service.metadata.name)) return false;
  const obstacle = obstacleTo(draft.scene, service, change, needsPause);
  if (obstacle) draft.hold(obstacle.reason, obstacle.message);
  return !obstacle;
}

/** Raises the pause request. Pipelines count as paused only under a request that was saved before they were read. */
function havePaused(draft: Draft, service: NumaflowObject, change: ChildChange): boolean {
  draft.status.upgradeInProgress = PAUSE_AND_DRAIN;
  const busy = stillBusy(draft.scene, service, change);
  for (const pipeline of busy) {
    if (change.destroys) awaitDrain(draft, pipeline);
    else draft.wait(`Pipeline ${pipeline.metadata.name} to pause`);
  }
  return busy.length === 0 && draft.saved.upgradeInProgress === PAUSE_AND_DRAIN;
}

/** Lowers the pause request, unless the service is in the middle of a change. */
function endPause(draft: Draft): void {
  if (draft.status.upgradeInProgress !== PAUSE_AND_DRAIN) return;
  const { promoted, all } = draft.family;
  const remaining = promoted && unsettled(draft.scene, promoted);
  if (remaining) draft.wait(`the service to settle: ${remaining}`);
  else if (!promoted && all.length > 0) draft.wait('the service to be recreated');
  else draft.status.upgradeInProgress = undefined;
}

function apply(draft: Draft, intent: ServiceIntent, service: NumaflowObject, risk: Risk): void {
  const wanted = defineService(intent, service.metadata);
  const { name } = service.metadata;
  // With the dry run's spec, what a webhook added at creation is not taken away.
  const spec = intent.stored?.get(name) ?? wanted.spec;
  draft.write(
    risk === 'recreate'
      ? retire(draft, service, 'delete-recreate')
      : revise(draft, service, { ...wanted.metadata, spec, wanted }, `update ${name}`),
  );
  draft.wait(`${name} to be changed`);
}

function contestFor(draft: Draft, intent: ServiceIntent): Contest<NumaflowObject> {
  const { scene } = draft;
  return {
    schedule: intent.schedule,
    numbers: intent.numbers,
    forcedBy: intent.spec.strategy?.progressive?.forcePromote ? 'rollout_configuration' : undefined,
    differs: (service) => riskTo(draft, intent, service) !== 'none',
    define(name, promoted) {
      draft.progress.promotedISBServiceStatus = { name: promoted.metadata.name };
      return defineNew(intent, name);
    },
    equip(trial, record) {
      const { writes, statuses } = riderChanges(scene, intent.spec, trial);
      for (const each of writes) draft.write(each);
      record.riders = statuses;
      return writes.length + keepBudget(scene, trial).length === 0;
    },
    assess: (trial) => assessService(scene, trial),
    unfit: (trial) => unfitness(scene, trial),
  };
}

function recycle(draft: Draft, service: NumaflowObject): void {
  const why = { reason: `delete ${service.metadata.name}, which no pipeline uses` };
  const use = useOf(draft.scene, service);
  if (!use) return draft.write(remove(sides.service.childKind, service, why));
  draft.afterwards ??= `${service.metadata.name} to fall out of use: ${use}`;
  if (hasUnwatchedUser(draft.scene, service)) draft.wake(secondsAfter(draft.scene.now, RECHECK_SECONDS));
}

function reportPause(draft: Draft): void {
  const { status, saved, waitingFor } = draft;
  const isPausing = status.upgradeInProgress === PAUSE_AND_DRAIN;
  status.pauseRequestStatus = pauseTimes(draft, PAUSING, isPausing, status.pauseRequestStatus);
  const message = waitingFor ? `Waiting for ${waitingFor}` : 'Pipelines must pause';
  draft.setCondition(
    PAUSING,
    isPausing ? ['True', 'Pause', message] : ['False', 'NoPause', 'No pause is needed'],
  );
  if (isPausing && saved.upgradeInProgress !== PAUSE_AND_DRAIN) {
    draft.events.push(draft.event('PipelinesPaused', 'Pausing pipelines to change their service'));
  }
}
