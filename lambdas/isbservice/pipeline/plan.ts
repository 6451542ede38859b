import type { Pipeline } from '../../../shared/api/numaplane/numaflow.ts';
import { PAUSE_AND_DRAIN } from '../../../shared/api/numaplane/status.ts';
import { timestamp } from '../../../shared/kube/object.ts';
import type { Plan } from '../../../shared/plan/controller.ts';
import { retire, tidy } from '../children.ts';
import { Draft, type PipelineDraft, sides } from '../draft.ts';
import { pipelineField } from '../enrol.ts';
import { familyOf, isExpired, isRecyclable, reasonOf } from '../family.ts';
import { finalize } from '../finalizer.ts';
import { withAssessmentSuspended } from '../progressive.ts';
import { pauseTimes, report, withHealth } from '../report.ts';
import { unfitness } from '../service/health.ts';
import type { PipelineRollout, Scene } from '../snapshot.ts';
import { recycle } from './drain.ts';
import { failsForService, pipelineHealth, serviceOf } from './health.ts';
import { mustPause, steerBoth } from './lifecycle.ts';
import { givePodsBack, rememberSizes } from './sizes.ts';
import { asksToPause } from './spec.ts';
import { standDown } from './split.ts';
import { riskTo, type Upgrade, upgrade } from './upgrade.ts';

const PAUSING = 'PipelinePausingOrPaused';

export function planPipeline(scene: Scene, rollout: PipelineRollout): Plan {
  const first = new Draft(sides.pipeline, scene, rollout, scene.pipelines);
  const planned = rollout.object.metadata.deletionTimestamp
    ? finalize(first)
    : lookAfter(first, rollout.intent);
  const draft = mustPause(planned)
    ? planned.waiting(`ISBServiceRollout ${scene.name} to finish changing its service`)
    : planned;
  const { promoted } = draft.family;
  return report(promoted ? reportOn(draft, promoted) : draft);
}

function lookAfter(first: PipelineDraft, intent: Upgrade['intent'] | undefined): PipelineDraft {
  const { promoted } = first.family;
  const [tidied, isTidy] = tidy(first);
  const draft =
    isTidy && intent ? follow(tidied, intent) : !intent || tidied.hasRefusal ? standBy(tidied) : tidied;
  return recycleAll(promoted ? givePodsBack(draft, promoted) : draft, intent);
}

/** Undefined while the rollout has no service to run on. */
function upgradeFor(scene: Scene, intent: Upgrade['intent']): Upgrade | undefined {
  const services = scene.service && familyOf(scene.service.object, scene.services);
  const target = services?.trial ?? services?.promoted;
  if (!target) return undefined;
  const service = {
    service: target.metadata.name,
    isOnTrial: target === services?.trial,
    unfit: unfitness(scene, target),
  };
  return { intent, serviceRollout: scene.name, ...service };
}

function follow(first: PipelineDraft, intent: Upgrade['intent']): PipelineDraft {
  const { scene } = first;
  const { promoted, trial } = first.family;
  const message = `spec.pipeline.spec.interStepBufferServiceName: there is no ISBServiceRollout ${scene.name}`;
  const checked = scene.service ? first : first.withProblem({ reason: 'ServiceNotFound', message });
  const draft = promoted && inheritedReason(scene, promoted) ? rememberSizes(checked, promoted) : checked;
  const inherited = [promoted, trial].flatMap((pipeline) => {
    const reason = pipeline && inheritedReason(scene, pipeline);
    return reason ? retire(draft, pipeline, reason) : [];
  });
  if (inherited.length > 0) {
    const leaving = draft.writing(inherited).waiting('its pipeline to leave a retired service');
    return draft.isRefused(inherited) ? standDown(leaving) : leaving;
  }
  const job = upgradeFor(scene, intent);
  return job
    ? upgrade(draft, job)
    : standBy(draft).waiting(`ISBServiceRollout ${scene.name} to have a service`);
}

function recycleAll(first: PipelineDraft, intent: Upgrade['intent'] | undefined): PipelineDraft {
  const { scene, saved } = first;
  const { promoted, trial, recyclable } = first.family;
  const job = intent && upgradeFor(scene, intent);
  const isCurrent =
    job && promoted && !trial && !saved.upgradeInProgress && riskTo(first, job, promoted) === 'none';
  return recyclable.reduce((each, pipeline) => {
    const { name } = pipeline.metadata;
    const draft = each.waitingLater(
      isExpired(pipeline) ? `someone to delete ${name}, which may hold data` : `${name} to drain`,
    );
    const isRecreated = [reasonOf(pipeline), inheritedReason(scene, pipeline)].includes('delete-recreate');
    return recycle({ draft, intent, pipeline, isRecreated, helper: isCurrent ? promoted : undefined });
  }, first);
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
function standBy(first: PipelineDraft): PipelineDraft {
  const asked = pipelineField(first.object, 'lifecycle', 'desiredPhase') || 'Running';
  // A misspelt phase asks for nothing.
  const [draft, areSo] = steerBoth(
    first,
    ({ spec }) => asked === 'Paused' || (asked !== 'Running' && asksToPause(spec)),
  );
  const { upgradeInProgress: before } = draft.status;
  const hasResumed = areSo && before === PAUSE_AND_DRAIN;
  const upgradeInProgress = mustPause(draft) ? before || PAUSE_AND_DRAIN : hasResumed ? undefined : before;
  return standDown(withAssessmentSuspended(draft.withStatus({ upgradeInProgress })));
}

function reportOn(first: Draft, promoted: Pipeline): Draft {
  const { scene } = first;
  const phase = promoted.status?.phase;
  const isPausing = phase === 'Pausing' || phase === 'Paused';
  const service = serviceOf(scene, promoted);
  const isWaiting =
    failsForService(promoted) && service !== undefined && !unfitness(scene, service)?.hasFailed;
  const draft = withHealth(first, promoted, pipelineHealth(scene, promoted), isWaiting).withCondition(
    PAUSING,
    isPausing
      ? ['True', `Pipeline${phase}`, `Pipeline ${phase.toLowerCase()}`]
      : ['False', 'Unpaused', 'Pipeline unpaused'],
  );
  const times = pauseTimes(draft, PAUSING, isPausing, draft.status.pauseStatus);
  const hasJustPaused = draft.isNews(PAUSING) && phase === 'Paused';
  return draft.withStatus({
    pauseStatus: hasJustPaused ? { ...times, lastPausePhaseChangeTime: timestamp(scene.now) } : times,
  });
}
