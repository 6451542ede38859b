import { isObserved, type Pipeline, type PipelineSpec } from '../../../shared/api/numaplane/numaflow.ts';
import { PAUSE_AND_DRAIN, PROGRESSIVE } from '../../../shared/api/numaplane/status.ts';
import type { NewMeta } from '../../../shared/kube/object.ts';
import { createPromoted, retire } from '../children.ts';
import type { Draft, PipelineDraft, Tried } from '../draft.ts';
import { noteMatch, riskIn, writtenFrom } from '../likeness.ts';
import { type Contest, progress, type Unfit, withAssessmentSuspended } from '../progressive.ts';
import { restFromChangeTo } from '../refused-change.ts';
import type { Risk } from '../risk.ts';
import { type ChildChange, strategyFor } from '../strategy.ts';
import { assessPipeline } from './assess.ts';
import { awaitDrain, dropsBuffers, whyDrained, whyUndrainable } from './contents.ts';
import { comparePipeline, definePipeline, type PipelineWish, running } from './define.ts';
import { allowsDataLoss, isAtRest, marksFor, mustPause, reshape, steer, steerBoth } from './lifecycle.ts';
import { owing, rememberSizes, type Sizes } from './sizes.ts';
import { asksToPause, canIngest, withPause } from './spec.ts';
import { divide, keepShares, restore, sizesBeforeSharing, standDown, unpinned } from './split.ts';

/** A valid PipelineRollout with a service to run on. */
export interface Upgrade extends PipelineWish {
  /** The trial service if there is one, and otherwise the promoted one. */
  service: string;
  isOnTrial: boolean;
  /** What is wrong with that service. */
  unfit?: Unfit;
}

function defineNew(
  draft: Draft,
  job: Upgrade,
  name: NewMeta,
  marks?: object,
): { metadata: NewMeta; spec: PipelineSpec } {
  const { metadata, spec } = definePipeline(job, name, job.service);
  const first = mustPause(draft) ? withPause(spec, true) : spec;
  const annotations = {
    ...metadata.annotations,
    ...marks,
    ...marksFor(draft, first),
    ...writtenFrom({ metadata, spec: running(spec) }, 1),
  };
  return { metadata: { ...metadata, annotations }, spec: first };
}

const askedFor = ({ intent }: Upgrade) => intent.spec.pipeline.spec as PipelineSpec;

/** No setting lets a pipeline change its service in place. */
export const riskTo = (draft: Draft, job: Upgrade, pipeline: Pipeline): Risk =>
  pipeline.spec.interStepBufferServiceName === job.service
    ? riskIn(comparePipeline(job, draft, pipeline), job.intent)
    : 'recreate';

/** No autoscaler would take a successor's vertex back to a size that was set by hand. */
function owedToSuccessor(draft: Draft, job: Upgrade): object | undefined {
  const earlier = new Map(Object.entries(draft.saved.progressiveStatus?.historicalPodCount ?? {}));
  const owed = askedFor(job).vertices.flatMap(({ name, scale }) => {
    const pods = earlier.get(name);
    return scale?.disabled && pods ? [[name, pods] as const] : [];
  });
  return owed.length > 0 ? owing(Object.fromEntries(owed)) : undefined;
}

export function upgrade(first: PipelineDraft, job: Upgrade): PipelineDraft {
  const { intent } = job;
  const { promoted, trial } = first.family;
  if (!promoted && !trial) {
    // Numaflow would fail the pipeline and back off, or its webhook would refuse it.
    if (job.unfit?.hasFailed === false) return first.waiting(`its service to start: ${job.unfit.message}`);
    const created = createPromoted(first, intent.numbers, (name) =>
      defineNew(first, job, name, owedToSuccessor(first, job)),
    );
    return mustPause(first) ? created.withStatus({ upgradeInProgress: PAUSE_AND_DRAIN }) : created;
  }
  const draft = first.writingEach(
    [promoted, trial].map((child) =>
      child ? noteMatch(first, comparePipeline(job, first, child), intent) : [],
    ),
  );
  if (promoted) {
    const risk = riskTo(draft, job, promoted);
    const destroys = risk === 'recreate' || (risk !== 'none' && dropsBuffers(promoted.spec, askedFor(job)));
    const change = { risk, destroys };
    // Whatever the settings now say, a service's trial needs one from each of its pipelines.
    const strategy =
      job.isOnTrial && risk === 'recreate' ? PROGRESSIVE : strategyFor(draft, change, intent.config);
    if (strategy !== PROGRESSIVE) return inPlace(draft, job, promoted, change, strategy === PAUSE_AND_DRAIN);
  }

  const [steered, areSo] = steerBoth(draft, () => asksToPause(askedFor(job)), { spec: intent.spec });
  if (mustPause(steered)) return withAssessmentSuspended(steered);
  if (areSo) return progress(steered, contestFor(job));
  return steered.hasRefusal ? standDown(steered) : steered;
}

/** Also returns whether nothing stands in the way of the change. */
function clearChange(
  first: PipelineDraft,
  pipeline: Pipeline,
  isCareful: boolean,
  mustDrain: boolean,
): Tried<PipelineDraft> {
  const hold = first.holdAt(100);
  if (hold) return [first.heldBy(hold), false];
  const [draft, isResting] = isCareful ? restFromChangeTo(first, pipeline) : [first, false];
  if (isResting) return [draft, false];
  const obstacle = mustDrain && whyUndrainable(draft.scene, pipeline);
  return obstacle ? [draft.stalled('NotDrained', obstacle), false] : [draft, true];
}

/** A direct apply, or pause-and-drain: for the pipeline's own change, for its service's, or for both. */
function inPlace(
  first: PipelineDraft,
  job: Upgrade,
  pipeline: Pipeline,
  { risk, destroys }: ChildChange,
  isCareful: boolean,
): PipelineDraft {
  const mustDrain = isCareful && destroys && !allowsDataLoss(first);
  const [cleared, isDue] =
    risk === 'none' ? [first, false] : clearChange(first, pipeline, isCareful, mustDrain);
  // A change is left paused until Numaflow has seen it, or the old pods could start first.
  const isLanding = asksToPause(pipeline.spec) && !isObserved(pipeline);
  const needsRest = mustPause(first) || (isCareful && (isDue || isLanding) && !allowsDataLoss(first));
  const pause = needsRest || asksToPause(askedFor(job));
  const isReady = !needsRest || (isAtRest(pipeline) && (!mustDrain || whyDrained(first.scene, pipeline)));
  const draft = needsRest ? cleared.withStatus({ upgradeInProgress: PAUSE_AND_DRAIN }) : cleared;
  // Resuming is left to `steer`, which resets the vertices first.
  if (isDue && isReady) return apply(draft, job, pipeline, risk, pause || asksToPause(pipeline.spec));

  // A change of its own may be what lets it drain, so that does not wait for a drain that only the service needs.
  const [steered, isSo] = steer(draft, pipeline, pause, {
    spec: job.intent.spec,
    mustDrain: isDue ? mustDrain : undefined,
  });
  if (isSo && !needsRest) return steered.withStatus({ upgradeInProgress: undefined });
  if (!isDue) return steered;
  return mustDrain ? awaitDrain(steered, pipeline) : steered.waiting(`${pipeline.metadata.name} to pause`);
}

function apply(
  first: PipelineDraft,
  job: Upgrade,
  pipeline: Pipeline,
  risk: Risk,
  isPaused: boolean,
): PipelineDraft {
  const { name } = pipeline.metadata;
  const draft = first.waiting(`${name} to be changed`);
  if (risk === 'recreate')
    return rememberSizes(draft, pipeline).writing(retire(draft, pipeline, 'delete-recreate'));
  const { metadata, spec } = definePipeline(job, pipeline.metadata, job.service);
  // With the dry run's spec, what a webhook added at creation is not taken away.
  const stored = (job.intent.stored?.get(name) ?? spec) as PipelineSpec;
  const revision = {
    ...metadata,
    spec: withPause(stored, isPaused),
    wanted: { metadata, spec: running(spec) },
  };
  return draft.writing(reshape(draft, pipeline, revision, `update ${name}`));
}

/** A trial that is forced after a failure has no pods, even for a vertex that the promoted pipeline lacks. */
function owedToWinner(draft: Draft, job: Upgrade): Sizes {
  const before = new Map(Object.entries(sizesBeforeSharing(draft)));
  return Object.fromEntries(askedFor(job).vertices.map(({ name }) => [name, before.get(name) || 1]));
}

function contestFor(job: Upgrade): Contest<Pipeline> {
  const { intent } = job;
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
    differs: (draft, pipeline) => riskTo(draft, job, pipeline) !== 'none',
    define(draft, name, promoted) {
      const { metadata, spec: whole } = defineNew(draft, job, name);
      const [divided, spec] = divide(
        draft.withRecord({ interStepBufferServiceName: job.service }),
        promoted,
        whole,
      );
      return [divided, { metadata, spec }];
    },
    equip: (draft, trial) =>
      keepShares(draft.withRecord({ interStepBufferServiceName: job.service }), trial, !unfit?.hasFailed),
    assess(draft, trial, since) {
      const [assessed, outcome] = assessPipeline(draft, trial, { ...schedule, since });
      return [assessed.withRecord({ basicAssessmentResult: outcome.result }), outcome];
    },
    crown(draft, trial) {
      const spec = unpinned(draft, trial);
      return { spec, annotations: { ...marksFor(draft, spec), ...owing(owedToWinner(draft, job)) } };
    },
    release: restore,
    standDown,
  };
}
