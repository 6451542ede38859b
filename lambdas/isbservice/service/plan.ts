import type { NumaflowObject } from '../../../shared/api/numaplane/numaflow.ts';
import type { ServiceRolloutSpec } from '../../../shared/api/numaplane/service-rollout.ts';
import { PAUSE_AND_DRAIN, PROGRESSIVE } from '../../../shared/api/numaplane/status.ts';
import type { NewMeta } from '../../../shared/kube/object.ts';
import type { Plan } from '../../../shared/runtime/controller.ts';
import { secondsAfter } from '../../../shared/runtime/time.ts';
import { patch, remove } from '../../../shared/runtime/writes.ts';
import { createPromoted, retire, revise, tidy } from '../children.ts';
import { Draft, sides } from '../draft.ts';
import { finalize, withFinalizer } from '../finalizer.ts';
import { type Contest, progress } from '../progressive.ts';
import { render } from '../render.ts';
import { pauseTimes, RECHECK_SECONDS, report, reportHealth } from '../report.ts';
import { type Risk, riskOf } from '../risk.ts';
import type { Intent, Scene, ServiceRollout } from '../snapshot.ts';
import { strategyFor } from '../strategy.ts';
import { assessService } from './assess.ts';
import { serviceHealth, unfitness, unsettled } from './health.ts';
import { keepBudget, riderChanges } from './riders.ts';
import { hasUnwatchedUser, obstacleTo, stillRunning, useOf } from './users.ts';

type ServiceIntent = Intent<ServiceRolloutSpec>;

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
    if (!intent) endPause(draft);
    else if (tidy(draft)) upgrade(draft, intent);
    for (const service of [promoted, trial]) if (service) draft.write(keepBudget(scene, service));
    for (const service of recyclable) recycle(draft, service);
  }
  if (promoted) reportHealth(draft, serviceHealth(scene, promoted));
  reportPause(draft);
  return report(draft);
}

const define = ({ spec }: ServiceIntent, name: NewMeta) =>
  render(spec.interStepBufferService, 'isbsvc', name);

function riskTo({ scene }: Draft, intent: ServiceIntent, service: NumaflowObject): Risk {
  const risk = riskOf(service, define(intent, service.metadata), intent.fields);
  const isMild = risk === 'none' || risk === 'plain';
  const isForTrial =
    intent.config.strategy === 'progressive' && riderChanges(scene, intent.spec, service).needsTrial;
  return isMild && isForTrial ? 'progressive' : risk;
}

function upgrade(draft: Draft, intent: ServiceIntent): void {
  const { promoted, trial } = draft.family;
  if (!promoted && !trial) return createPromoted(draft, (name) => define(intent, name));
  const risk = promoted ? riskTo(draft, intent, promoted) : 'none';
  const strategy = strategyFor(draft, risk, intent.config);
  if (!promoted || strategy === PROGRESSIVE) return progress(draft, contestFor(draft, intent));

  const mayChange =
    risk !== 'none' && !draft.isBlocked() && !isObstructed(draft, promoted, risk, strategy !== 'Direct');
  if (!mayChange) endPause(draft);
  else if (strategy === 'Direct' || havePaused(draft, promoted)) change(draft, intent, promoted, risk);

  const riders = riderChanges(draft.scene, intent.spec, promoted);
  if (riders.writes.length === 0) {
    draft.status.riders = riders.statuses;
  } else if (!draft.isBlocked()) {
    for (const writes of riders.writes) draft.write(writes);
    draft.wait('its riders to be written');
  }
}

function isObstructed(draft: Draft, service: NumaflowObject, risk: Risk, needsPause: boolean): boolean {
  const obstacle =
    (needsPause || risk === 'recreate') && obstacleTo(draft.scene, service, risk === 'recreate');
  if (obstacle) draft.hold('InUse', obstacle);
  return Boolean(obstacle);
}

/** Raises the pause request. Pipelines count as paused only under a request that was saved before they were read. */
function havePaused(draft: Draft, service: NumaflowObject): boolean {
  draft.status.upgradeInProgress = PAUSE_AND_DRAIN;
  const [running] = stillRunning(draft.scene, service);
  if (running) draft.wait(`Pipeline ${running.metadata.name} to pause`);
  return !running && draft.saved.upgradeInProgress === PAUSE_AND_DRAIN;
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

function change(draft: Draft, intent: ServiceIntent, service: NumaflowObject, risk: Risk): void {
  const { metadata, spec } = define(intent, service.metadata);
  draft.write(
    risk === 'recreate'
      ? retire(draft, service, 'delete-recreate')
      : revise(draft, service, { ...metadata, spec }, `update ${metadata.name}`),
  );
  draft.wait(`${metadata.name} to be changed`);
}

function contestFor(draft: Draft, intent: ServiceIntent): Contest<NumaflowObject> {
  const { scene } = draft;
  return {
    schedule: intent.schedule,
    forcedBy: intent.spec.strategy?.progressive?.forcePromote ? 'rollout_configuration' : undefined,
    differs: (service) => riskTo(draft, intent, service) !== 'none',
    define(name, promoted) {
      draft.progress.promotedISBServiceStatus = { name: promoted.metadata.name };
      return define(intent, name);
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
