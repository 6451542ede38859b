import type { Pipeline } from '../../../shared/api/numaplane/numaflow.ts';
import { PAUSE_AND_DRAIN } from '../../../shared/api/numaplane/status.ts';
import { timestamp } from '../../../shared/kube/object.ts';
import type { Plan } from '../../../shared/runtime/controller.ts';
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
import { pipelineHealth } from './health.ts';
import { mustPause, steer } from './lifecycle.ts';
import { restore } from './split.ts';
import { riskTo, type Upgrade, upgrade } from './upgrade.ts';

const PAUSING = 'PipelinePausingOrPaused';

export function planPipeline(scene: Scene, rollout: PipelineRollout): Plan {
  const draft = new Draft(sides.pipeline, scene, rollout, scene.pipelines);
  const { object, intent } = rollout;
  if (object.metadata.deletionTimestamp) finalize(draft);
  else if (!intent) standBy(draft, draft.family.recyclable);
  else if (tidy(draft)) follow(draft, intent);
  if (mustPause(draft)) draft.wait(`ISBServiceRollout ${scene.name} to finish changing its service`);
  if (draft.family.promoted) reportOn(draft, draft.family.promoted);
  return report(draft);
}

function follow(draft: Draft<Pipeline>, intent: Upgrade['intent']): void {
  const { scene, family } = draft;
  const services = scene.service && familyOf(scene.service.object, scene.services);
  const target = services?.trial ?? services?.promoted;
  const onTrial = services?.trial && { unfit: unfitness(scene, services.trial) };
  const job = target && { draft, intent, service: target.metadata.name, trial: onTrial };
  if (!services) {
    const message = `spec.pipeline.spec.interStepBufferServiceName: there is no ISBServiceRollout ${scene.name}`;
    draft.problem = { reason: 'ServiceNotFound', message };
  }

  const inherited = [family.promoted, family.trial].flatMap((pipeline) => {
    const reason = pipeline && inheritedReason(scene, pipeline);
    return reason ? retire(draft, pipeline, reason) : [];
  });
  if (inherited.length > 0) {
    draft.write(inherited);
    draft.wait('its pipeline to leave a retired service');
  } else if (job) {
    upgrade(job);
  } else {
    standBy(draft);
    draft.wait(`ISBServiceRollout ${scene.name} to have a service`);
  }

  const { promoted, trial } = family;
  const isCurrent =
    job && promoted && !trial && !draft.saved.upgradeInProgress && riskTo(job, promoted) === 'none';
  for (const pipeline of family.recyclable) {
    draft.afterwards ??= isExpired(pipeline)
      ? `someone to delete ${pipeline.metadata.name}, which never drained`
      : `${pipeline.metadata.name} to drain`;
    const isDoomed = inheritedReason(scene, pipeline) === 'delete-recreate';
    recycle({ draft, intent, pipeline, isDoomed, helper: isCurrent ? promoted : undefined });
  }
}

/** A pipeline is retired with its service, and for the same reason. */
function inheritedReason({ services }: Scene, { spec }: Pipeline): string | undefined {
  const service = services.find(({ metadata }) => metadata.name === spec.interStepBufferServiceName);
  return service && isRecyclable(service) ? (reasonOf(service) ?? 'progressive-replaced') : undefined;
}

/**
 * With no spec to work to, the pipelines still pause and resume for their service, and the promoted one gets all
 * its pods back, since nothing will judge a trial.
 */
function standBy(draft: Draft<Pipeline>, others: Pipeline[] = []): void {
  const { status, family } = draft;
  const { promoted, trial } = family;
  if (mustPause(draft)) {
    status.upgradeInProgress ||= PAUSE_AND_DRAIN;
    for (const pipeline of [promoted, trial, ...others]) if (pipeline) steer(draft, pipeline, true);
  } else if (status.upgradeInProgress) {
    // A misspelt `Paused` is not a request to run.
    const pause = (pipelineField(draft.object, 'lifecycle', 'desiredPhase') || 'Running') !== 'Running';
    const isSteered = !promoted || pause || steer(draft, promoted, false);
    if (isSteered && status.upgradeInProgress === PAUSE_AND_DRAIN) status.upgradeInProgress = undefined;
  }
  suspendAssessment(draft);
  if (promoted) restore(draft, promoted);
}

function reportOn(draft: Draft, promoted: Pipeline): void {
  const { status } = draft;
  const phase = promoted.status?.phase;
  const isPausing = phase === 'Pausing' || phase === 'Paused';
  reportHealth(draft, pipelineHealth(promoted));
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
