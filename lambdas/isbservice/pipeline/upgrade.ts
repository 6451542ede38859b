import { numaLabels } from '../../../shared/api/numaplane/names.ts';
import { isObserved, type Pipeline, type PipelineSpec } from '../../../shared/api/numaplane/numaflow.ts';
import type { PipelineRolloutSpec } from '../../../shared/api/numaplane/pipeline-rollout.ts';
import { PAUSE_AND_DRAIN, PROGRESSIVE } from '../../../shared/api/numaplane/status.ts';
import type { NewMeta } from '../../../shared/kube/object.ts';
import { createPromoted, retire } from '../children.ts';
import type { Draft } from '../draft.ts';
import { type Contest, progress, suspendAssessment, type Unfit } from '../progressive.ts';
import { render } from '../render.ts';
import { type Risk, riskOf } from '../risk.ts';
import type { Intent } from '../snapshot.ts';
import { strategyFor } from '../strategy.ts';
import { assessPipeline } from './assess.ts';
import { allowsDataLoss, isAtRest, marksFor, mustPause, reshape, steer } from './lifecycle.ts';
import { asksToPause, canIngest, withPause, withPhase } from './spec.ts';
import { divide, keepShares, restore, unpinned } from './split.ts';

/** A valid PipelineRollout with a service to run on. */
export interface Upgrade {
  draft: Draft<Pipeline>;
  intent: Intent<PipelineRolloutSpec>;
  /** The trial service if there is one, and otherwise the promoted one. */
  service: string;
  /** Present when that is the trial. */
  trial?: { unfit?: Unfit };
}

function define(
  { draft, intent, service }: Upgrade,
  name: NewMeta,
): { metadata: NewMeta; spec: PipelineSpec } {
  const { metadata, spec } = render(intent.spec.pipeline, 'pipeline', name);
  const labels = {
    ...metadata.labels,
    [numaLabels.serviceRollout]: draft.scene.name,
    [numaLabels.service]: service,
  };
  return {
    metadata: { ...metadata, labels },
    spec: { ...(spec as PipelineSpec), interStepBufferServiceName: service },
  };
}

function defineNew(job: Upgrade, name: NewMeta): ReturnType<typeof define> {
  const { metadata, spec } = define(job, name);
  const first = mustPause(job.draft) ? withPause(spec, true) : spec;
  const annotations = { ...metadata.annotations, ...marksFor(job.draft, first) };
  return { metadata: { ...metadata, annotations }, spec: first };
}

const askedFor = ({ intent }: Upgrade) => intent.spec.pipeline.spec as PipelineSpec;

/** Pausing and the split of pods are no differences. No setting lets a pipeline change its service in place. */
export function riskTo(job: Upgrade, pipeline: Pipeline): Risk {
  if (pipeline.spec.interStepBufferServiceName !== job.service) return 'recreate';
  const wanted = define(job, pipeline.metadata);
  return riskOf(
    { metadata: pipeline.metadata, spec: withPhase(unpinned(job.draft, pipeline), 'Running') },
    { metadata: wanted.metadata, spec: withPhase(wanted.spec, 'Running') },
    job.intent.fields,
  );
}

export function upgrade(job: Upgrade): void {
  const { draft, intent } = job;
  const { promoted, trial } = draft.family;
  if (!promoted && !trial) {
    createPromoted(draft, (name) => defineNew(job, name));
    if (mustPause(draft)) draft.status.upgradeInProgress = PAUSE_AND_DRAIN;
    return;
  }
  const risk = promoted ? riskTo(job, promoted) : 'none';
  // Whatever the settings now say, a service's trial needs one from each of its pipelines.
  const strategy = job.trial && risk === 'recreate' ? PROGRESSIVE : strategyFor(draft, risk, intent.config);
  if (promoted && strategy !== PROGRESSIVE) return inPlace(job, promoted, risk, strategy === PAUSE_AND_DRAIN);

  const pause = asksToPause(askedFor(job));
  const steered = [promoted, trial].map(
    (pipeline) => !pipeline || steer(draft, pipeline, pause, intent.spec),
  );
  if (mustPause(draft)) suspendAssessment(draft);
  else if (steered.every(Boolean)) progress(draft, contestFor(job));
}

/** A direct apply, or pause-and-drain: for the pipeline's own change, for its service's, or for both. */
function inPlace(job: Upgrade, pipeline: Pipeline, risk: Risk, isCareful: boolean): void {
  const { draft, intent } = job;
  const isDue = risk !== 'none' && !draft.isBlocked();
  // A change is left paused until Numaflow has seen it, or the old pods could start first.
  const isLanding = asksToPause(pipeline.spec) && !isObserved(pipeline);
  const needsRest = mustPause(draft) || (isCareful && (isDue || isLanding) && !allowsDataLoss(draft));
  const pause = needsRest || asksToPause(askedFor(job));

  if (isDue && (!needsRest || isAtRest(pipeline))) {
    const { metadata, spec } = define(job, pipeline.metadata);
    // Resuming is left to `steer`, which resets the vertices first.
    const revision = { ...metadata, spec: withPause(spec, pause || asksToPause(pipeline.spec)) };
    draft.write(
      risk === 'recreate'
        ? retire(draft, pipeline, 'delete-recreate')
        : reshape(draft, pipeline, revision, `update ${metadata.name}`),
    );
    draft.wait(`${metadata.name} to be changed`);
  } else if (steer(draft, pipeline, pause, intent.spec) && !needsRest) {
    draft.status.upgradeInProgress = undefined;
  } else if (isDue) {
    draft.wait(`${pipeline.metadata.name} to pause`);
  }
  if (needsRest) draft.status.upgradeInProgress = PAUSE_AND_DRAIN;
}

function contestFor(job: Upgrade): Contest<Pipeline> {
  const { draft, intent } = job;
  const { schedule } = intent;
  const whenIdle = canIngest(askedFor(job)) ? undefined : 'no_data_ingestion';
  const forcedBy = intent.spec.strategy?.progressive?.forcePromote ? 'rollout_configuration' : whenIdle;
  const unfit = job.trial?.unfit;
  return {
    schedule,
    // A spec cannot force a pipeline onto a trial service that would not be promoted itself.
    forcedBy: unfit ? undefined : forcedBy,
    // Until then the promoted pipeline keeps all its pods.
    prerequisite: unfit && !unfit.hasFailed ? `the trial service to start: ${unfit.message}` : undefined,
    differs: (pipeline) => riskTo(job, pipeline) !== 'none',
    define(name, promoted, record) {
      const { metadata, spec } = defineNew(job, name);
      record.interStepBufferServiceName = job.service;
      return { metadata, spec: divide(draft, promoted, spec, record) };
    },
    equip(trial, record) {
      record.interStepBufferServiceName = job.service;
      return keepShares(draft, trial, record, !unfit?.hasFailed);
    },
    assess(trial, record, since) {
      const verdict = assessPipeline(draft, trial, record, { ...schedule, since });
      record.basicAssessmentResult = verdict.result;
      return verdict;
    },
    crown(trial) {
      const spec = unpinned(draft, trial);
      return { spec, annotations: marksFor(draft, spec) };
    },
    release: (promoted) => restore(draft, promoted),
  };
}
