import { isObserved, type Pipeline, type PipelineSpec } from '../../../shared/api/numaplane/numaflow.ts';
import { PAUSE_AND_DRAIN, PROGRESSIVE } from '../../../shared/api/numaplane/status.ts';
import type { NewMeta } from '../../../shared/kube/object.ts';
import { createPromoted, retire } from '../children.ts';
import type { Draft } from '../draft.ts';
import { noteMatch, riskIn, writtenFrom } from '../likeness.ts';
import { type Contest, progress, suspendAssessment, type Unfit } from '../progressive.ts';
import { isRestingFromChangeTo } from '../refused-change.ts';
import type { Risk } from '../risk.ts';
import { type ChildChange, strategyFor } from '../strategy.ts';
import { assessPipeline } from './assess.ts';
import { awaitDrain, dropsBuffers, whyDrained, whyUndrainable } from './contents.ts';
import { comparePipeline, definePipeline, type PipelineWish, running } from './define.ts';
import { allowsDataLoss, isAtRest, marksFor, mustPause, reshape, steer } from './lifecycle.ts';
import { owing, rememberSizes, type Sizes } from './sizes.ts';
import { asksToPause, canIngest, withPause } from './spec.ts';
import { divide, keepShares, restore, sizesBeforeSharing, standDown, unpinned } from './split.ts';

/** A valid PipelineRollout with a service to run on. */
export interface Upgrade extends PipelineWish {
  draft: Draft<Pipeline>;
  /** The trial service if there is one, and otherwise the promoted one. */
  service: string;
  isOnTrial: boolean;
  /** What is wrong with that service. */
  unfit?: Unfit;
}

function defineNew(job: Upgrade, name: NewMeta, marks?: object): { metadata: NewMeta; spec: PipelineSpec } {
  const { metadata, spec } = definePipeline(job, name, job.service);
  const first = mustPause(job.draft) ? withPause(spec, true) : spec;
  const annotations = {
    ...metadata.annotations,
    ...marks,
    ...marksFor(job.draft, first),
    ...writtenFrom({ metadata, spec: running(spec) }, 1),
  };
  return { metadata: { ...metadata, annotations }, spec: first };
}

const askedFor = ({ intent }: Upgrade) => intent.spec.pipeline.spec as PipelineSpec;

/** No setting lets a pipeline change its service in place. */
export const riskTo = (job: Upgrade, pipeline: Pipeline): Risk =>
  pipeline.spec.interStepBufferServiceName === job.service
    ? riskIn(comparePipeline(job, job.draft, pipeline), job.intent)
    : 'recreate';

/** No autoscaler would take a successor's vertex back to a size that was set by hand. */
function owedToSuccessor(job: Upgrade): object | undefined {
  const earlier = new Map(Object.entries(job.draft.saved.progressiveStatus?.historicalPodCount ?? {}));
  const owed = askedFor(job).vertices.flatMap(({ name, scale }) => {
    const pods = earlier.get(name);
    return scale?.disabled && pods ? [[name, pods] as const] : [];
  });
  return owed.length > 0 ? owing(Object.fromEntries(owed)) : undefined;
}

export function upgrade(job: Upgrade): void {
  const { draft, intent } = job;
  const { promoted, trial } = draft.family;
  if (!promoted && !trial) {
    // Numaflow would fail the pipeline and back off, or its webhook would refuse it.
    if (job.unfit?.hasFailed === false) return draft.wait(`its service to start: ${job.unfit.message}`);
    createPromoted(draft, intent.numbers, (name) => defineNew(job, name, owedToSuccessor(job)));
    if (mustPause(draft)) draft.status.upgradeInProgress = PAUSE_AND_DRAIN;
    return;
  }
  for (const child of [promoted, trial])
    if (child) noteMatch(draft, comparePipeline(job, draft, child), intent);
  if (promoted) {
    const risk = riskTo(job, promoted);
    const destroys = risk === 'recreate' || (risk !== 'none' && dropsBuffers(promoted.spec, askedFor(job)));
    const change = { risk, destroys };
    // Whatever the settings now say, a service's trial needs one from each of its pipelines.
    const strategy =
      job.isOnTrial && risk === 'recreate' ? PROGRESSIVE : strategyFor(draft, change, intent.config);
    if (strategy !== PROGRESSIVE) return inPlace(job, promoted, change, strategy === PAUSE_AND_DRAIN);
  }

  const pause = asksToPause(askedFor(job));
  const steered = [promoted, trial].map(
    (pipeline) => !pipeline || steer(draft, pipeline, pause, { spec: intent.spec }),
  );
  if (mustPause(draft)) suspendAssessment(draft);
  else if (steered.every(Boolean)) progress(draft, contestFor(job));
  else if (draft.isRefused(draft.sequences.flat())) standDown(draft);
}

function mayChange(draft: Draft, pipeline: Pipeline, isCareful: boolean, mustDrain: boolean): boolean {
  if (draft.isBlocked() || (isCareful && isRestingFromChangeTo(draft, pipeline.metadata.name))) return false;
  const obstacle = mustDrain && whyUndrainable(draft.scene, pipeline);
  if (obstacle) draft.hold('NotDrained', obstacle);
  return !obstacle;
}

/** A direct apply, or pause-and-drain: for the pipeline's own change, for its service's, or for both. */
function inPlace(
  job: Upgrade,
  pipeline: Pipeline,
  { risk, destroys }: ChildChange,
  isCareful: boolean,
): void {
  const { draft, intent } = job;
  const mustDrain = isCareful && destroys && !allowsDataLoss(draft);
  const isDue = risk !== 'none' && mayChange(draft, pipeline, isCareful, mustDrain);
  // A change is left paused until Numaflow has seen it, or the old pods could start first.
  const isLanding = asksToPause(pipeline.spec) && !isObserved(pipeline);
  const needsRest = mustPause(draft) || (isCareful && (isDue || isLanding) && !allowsDataLoss(draft));
  const pause = needsRest || asksToPause(askedFor(job));
  const isReady = !needsRest || (isAtRest(pipeline) && (!mustDrain || whyDrained(draft.scene, pipeline)));
  // A change of its own may be what lets it drain, so that does not wait for a drain that only the service needs.
  const how = { spec: intent.spec, mustDrain: isDue ? mustDrain : undefined };

  if (isDue && isReady) {
    // Resuming is left to `steer`, which resets the vertices first.
    apply(job, pipeline, risk, pause || asksToPause(pipeline.spec));
  } else if (steer(draft, pipeline, pause, how) && !needsRest) {
    draft.status.upgradeInProgress = undefined;
  } else if (isDue) {
    if (mustDrain) awaitDrain(draft, pipeline);
    else draft.wait(`${pipeline.metadata.name} to pause`);
  }
  if (needsRest) draft.status.upgradeInProgress = PAUSE_AND_DRAIN;
}

function apply(job: Upgrade, pipeline: Pipeline, risk: Risk, isPaused: boolean): void {
  const { draft, intent } = job;
  const { name } = pipeline.metadata;
  draft.wait(`${name} to be changed`);
  if (risk === 'recreate') {
    rememberSizes(draft, pipeline);
    return draft.write(retire(draft, pipeline, 'delete-recreate'));
  }
  const { metadata, spec } = definePipeline(job, pipeline.metadata, job.service);
  // With the dry run's spec, what a webhook added at creation is not taken away.
  const stored = (intent.stored?.get(name) ?? spec) as PipelineSpec;
  const revision = {
    ...metadata,
    spec: withPause(stored, isPaused),
    wanted: { metadata, spec: running(spec) },
  };
  draft.write(reshape(draft, pipeline, revision, `update ${name}`));
}

/** A trial that is forced after a failure has no pods, even for a vertex that the promoted pipeline lacks. */
function owedToWinner(job: Upgrade): Sizes {
  const before = new Map(Object.entries(sizesBeforeSharing(job.draft)));
  return Object.fromEntries(askedFor(job).vertices.map(({ name }) => [name, before.get(name) || 1]));
}

function contestFor(job: Upgrade): Contest<Pipeline> {
  const { draft, intent } = job;
  const { schedule } = intent;
  const whenIdle = canIngest(askedFor(job)) ? undefined : 'no_data_ingestion';
  const forcedBy = intent.spec.strategy?.progressive?.forcePromote ? 'rollout_configuration' : whenIdle;
  const unfit = job.isOnTrial ? job.unfit : undefined;
  // On the promoted service, that is no fault of a trial's, and Numaflow could move no pod.
  const outage = !job.isOnTrial && job.unfit ? `its service to recover: ${job.unfit.message}` : undefined;
  return {
    schedule,
    numbers: intent.numbers,
    // A spec cannot force a pipeline onto a trial service that would not be promoted itself.
    forcedBy: unfit ? undefined : forcedBy,
    // Until then the promoted pipeline keeps all its pods.
    prerequisite: unfit && !unfit.hasFailed ? `the trial service to start: ${unfit.message}` : outage,
    outage,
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
      return { spec, annotations: { ...marksFor(draft, spec), ...owing(owedToWinner(job)) } };
    },
    release: (promoted) => restore(draft, promoted),
    standDown: () => standDown(draft),
  };
}
