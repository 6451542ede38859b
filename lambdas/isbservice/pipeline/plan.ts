import type { Pipeline } from '../../../shared/api/numaplane/numaflow.ts';
import { PAUSE_AND_DRAIN } from '../../../shared/api/numaplane/status.ts';
import { timestamp } from '../../../shared/kube/object.ts';
import type { Plan } from '../../../shared/plan/controller.ts';
import { retire, tidy } from '../children.ts';
import { Draft, sides } from '../draft.ts';
import { pipelineField } from '../enrol.ts';
import { familyOf, isExpired, isRecyclable, reasonOf } from '../family.ts';
import { finalize } from '../finalizer.ts';
import { suspendAssessment } from '../progressive.ts';
import { pauseTimes, report, reportHealth } from '../report.ts';
import { unfitness } from '../service/health.ts';
import type { PipelineRollout, Scene } from '../snapshot.ts';
import { recycle } from './drain.ts';
import { failsForService, pipelineHealth, serviceOf } from './health.ts';
import { mustPause, steer } from './lifecycle.ts';
import { givePodsBack, rememberSizes } from './sizes.ts';
import { asksToPause } from './spec.ts';
import { standDown } from './split.ts';
import { riskTo, type Upgrade, upgrade } from './upgrade.ts';

const PAUSING = 'PipelinePausingOrPaused';

export function planPipeline(scene: Scene, rollout: PipelineRollout): Plan {
  const draft = new Draft(sides.pipeline, scene, rollout, scene.pipelines);
  const { object, intent } = rollout;
  const { promoted } = draft.family;
  if (object.metadata.deletionTimestamp) {
    finalize(draft);
  } else {
    if (tidy(draft) && intent) follow(draft, intent);
    else if (!intent || draft.isRefused(draft.sequences.flat())) standBy(draft);
    if (promoted) givePodsBack(draft, promoted);
    recycleAll(draft, intent);
  }
  if (mustPause(draft)) draft.wait(`ISBServiceRollout ${scene.name} to finish changing its service`);
  if (promoted) reportOn(draft, promoted);
  return report(draft);
}

/** Undefined while the rollout has no service to run on. */
function upgradeFor(draft: Draft<Pipeline>, intent: Upgrade['intent']): Upgrade | undefined {
  const { scene } = draft;
  const services = scene.service && familyOf(scene.service.object, scene.services);
  const target = services?.trial ?? services?.promoted;
  if (!target) return undefined;
  const service = {
    service: target.metadata.name,
    isOnTrial: target === services?.trial,
    unfit: unfitness(scene, target),
  };
  return { draft, intent, serviceRollout: scene.name, ...service };
}

function follow(draft: Draft<Pipeline>, intent: Upgrade['intent']): void {
  const { scene, family } = draft;
  if (!scene.service) {
    const message = `spec.pipeline.spec.interStepBufferServiceName: there is no ISBServiceRollout ${scene.name}`;
    draft.problem = { reason: 'ServiceNotFound', message };
  }
  const inherited = [family.promoted, family.trial].flatMap((pipeline) => {
    const reason = pipeline && inheritedReason(scene, pipeline);
    if (reason && pipeline === family.promoted) rememberSizes(draft, pipeline);
    return reason ? retire(draft, pipeline, reason) : [];
  });
  const job = upgradeFor(draft, intent);
  if (inherited.length > 0) {
    draft.write(inherited);
    draft.wait('its pipeline to leave a retired service');
    if (draft.isRefused(inherited)) standDown(draft);
  } else if (job) {
    upgrade(job);
  } else {
    standBy(draft);
    draft.wait(`ISBServiceRollout ${scene.name} to have a service`);
  }
}

function recycleAll(draft: Draft<Pipeline>, intent: Upgrade['intent'] | undefined): void {
  const { promoted, trial, recyclable } = draft.family;
  const job = intent && upgradeFor(draft, intent);
  const isCurrent =
    job && promoted && !trial && !draft.saved.upgradeInProgress && riskTo(job, promoted) === 'none';
  for (const pipeline of recyclable) {
    draft.afterwards ??= isExpired(pipeline)
      ? `someone to delete ${pipeline.metadata.name}, which may hold data`
      : `${pipeline.metadata.name} to drain`;
    const isRecreated = [reasonOf(pipeline), inheritedReason(draft.scene, pipeline)].includes(
      'delete-recreate',
    );
    recycle({ draft, intent, pipeline, isRecreated, helper: isCurrent ? promoted : undefined });
  }
}

/** A pipeline is retired with its service, and for the same reason. */
function inheritedReason(scene: Scene, pipeline: Pipeline): string | undefined {
  const service = serviceOf(scene, pipeline);
  return service && isRecyclable(service) ? (reasonOf(service) ?? 'progressive-replaced') : undefined;
}

/**
 * With no spec to work to, the pipelines still pause and resume, for their service and for their user. The promoted
 * one gets all its pods back, since nothing will judge a trial.
 */
function standBy(draft: Draft<Pipeline>): void {
  const { status, family } = draft;
  const asked = pipelineField(draft.object, 'lifecycle', 'desiredPhase') || 'Running';
  const steered = [family.promoted, family.trial].map((pipeline) => {
    if (!pipeline) return true;
    // A misspelt phase asks for nothing.
    const pause = asked === 'Paused' || (asked !== 'Running' && asksToPause(pipeline.spec));
    return steer(draft, pipeline, pause);
  });
  if (mustPause(draft)) status.upgradeInProgress ||= PAUSE_AND_DRAIN;
  else if (steered.every(Boolean) && status.upgradeInProgress === PAUSE_AND_DRAIN)
    status.upgradeInProgress = undefined;
  suspendAssessment(draft);
  standDown(draft);
}

function reportOn(draft: Draft, promoted: Pipeline): void {
  const { status, scene } = draft;
  const phase = promoted.status?.phase;
  const isPausing = phase === 'Pausing' || phase === 'Paused';
  const service = serviceOf(scene, promoted);
  const isWaiting =
    failsForService(promoted) && service !== undefined && !unfitness(scene, service)?.hasFailed;
  reportHealth(draft, promoted, pipelineHealth(scene, promoted), isWaiting);
  status.pauseStatus = pauseTimes(draft, PAUSING, isPausing, status.pauseStatus);
  const isNew = draft.setCondition(
    PAUSING,
    isPausing
      ? ['True', `Pipeline${phase}`, `Pipeline ${phase.toLowerCase()}`]
      : ['False', 'Unpaused', 'Pipeline unpaused'],
  );
  if (isNew && phase === 'Paused') {
    status.pauseStatus = { ...status.pauseStatus, lastPausePhaseChangeTime: timestamp(draft.scene.now) };
  }
}
