import { numaAnnotations, numaLabels } from '../../../shared/api/numaplane/names.ts';
import { isObserved, type Pipeline, type PipelineSpec } from '../../../shared/api/numaplane/numaflow.ts';
import type { PipelineRolloutSpec } from '../../../shared/api/numaplane/pipeline-rollout.ts';
import { timestamp } from '../../../shared/kube/object.ts';
import { secondsAfter } from '../../../shared/runtime/time.ts';
import { remove } from '../../../shared/runtime/writes.ts';
import type { Revision } from '../children.ts';
import type { Draft } from '../draft.ts';
import { isExpired, reasonOf } from '../family.ts';
import type { Intent } from '../snapshot.ts';
import { isPaused, mustPause, reshape, steer } from './lifecycle.ts';
import { asksToPause, canIngest, pinned, withPhase } from './spec.ts';

const DEFAULT_GRACE_SECONDS = 30;

export interface Recycling {
  draft: Draft<Pipeline>;
  intent: Intent<PipelineRolloutSpec>;
  pipeline: Pipeline;
  /** Whether its service is being recreated, which loses the buffers anyway. */
  isDoomed: boolean;
  /** The promoted pipeline, if it is what the rollout asks for. Its spec may drain what this one's cannot. */
  helper?: Pipeline;
}

/** Takes a recyclable pipeline one step towards being drained and deleted. */
export function recycle(job: Recycling): void {
  const { draft, intent, pipeline } = job;
  const why = reasonToDelete(job);
  if (why) return discard(job, why);
  if (isExpired(pipeline)) return stop(job);

  const { maxRecyclableDurationMinutes, keepUndrainedPipelines } = intent.config.recycling;
  const since = timeIn(pipeline, numaAnnotations.recyclableSince);
  if (!since) return stamp(job, numaAnnotations.recyclableSince);
  if (hasPassed(draft, secondsAfter(since, maxRecyclableDurationMinutes * 60)))
    return expire(job, keepUndrainedPipelines);

  if (mustPause(draft)) steer(draft, pipeline, true);
  else if (canIngest(intent.spec.pipeline.spec as PipelineSpec)) drainOrForce(job);
  else stop(job);
}

function reasonToDelete({ intent, pipeline, isDoomed }: Recycling): string | undefined {
  const { annotations = {} } = pipeline.metadata;
  const reason = reasonOf(pipeline);
  if (annotations[numaAnnotations.markedForDeletion] === 'true') return 'is marked for deletion';
  if (isExpired(pipeline)) return undefined;
  if (isDoomed || reason === 'delete-recreate') return 'is being recreated';
  if (reason === 'purge') return 'is surplus';
  if (intent.spec.strategy?.progressive?.forcePromote) return 'forcePromote does not drain';
  if (annotations[numaAnnotations.requiresDrain] !== 'true' && !canIngest(pipeline.spec))
    return 'never took in data';
  return isPaused(pipeline) && pipeline.status?.drainedOnPause ? 'has drained' : undefined;
}

function discard({ draft, pipeline }: Recycling, why: string, isLoss = false): void {
  const { name } = pipeline.metadata;
  const events = isLoss ? [draft.event('DrainExpired', `Deleted ${name}, which ${why}`, 'Warning')] : [];
  draft.write(remove(draft.side.childKind, pipeline, { reason: `delete ${name}, which ${why}`, events }));
}

function expire(job: Recycling, isKept: boolean): void {
  if (isKept) stop(job, { labels: { [numaLabels.state]: 'recyclable-expired' } });
  else discard(job, 'did not drain in time', true);
}

/** A pipeline gets one try with its own spec, and then one with that of each promoted pipeline. */
function drainOrForce(job: Recycling): void {
  const { draft, intent, pipeline, helper } = job;
  const started = namesIn(pipeline, numaAnnotations.forceDrainsStarted);
  const completed = namesIn(pipeline, numaAnnotations.forceDrainsCompleted);
  const failingSince = timeIn(pipeline, numaAnnotations.failingSince);
  const { phase, drainedOnPause } = pipeline.status ?? {};
  // Neither depends on the generation, which `stop` raises: a try that has ended must stay ended.
  const hasEnded =
    (asksToPause(pipeline.spec) && phase === 'Paused' && !drainedOnPause) ||
    (failingSince &&
      hasPassed(draft, secondsAfter(failingSince, intent.config.recycling.forceDrainFailureWaitDuration)));
  const isForcing = started.some((name) => !completed.includes(name));
  const hasOwnTry = started.length === 0 && reasonOf(pipeline) !== 'progressive-replaced-failed';

  if ((isForcing || hasOwnTry) && !hasEnded) return drain(job, failingSince !== undefined);
  if (isForcing)
    return stop(job, { annotations: { [numaAnnotations.forceDrainsCompleted]: listOf(started) } });
  if (!helper || started.includes(helper.metadata.name)) return stop(job);

  const { interStepBufferServiceName } = pipeline.spec;
  const spec = forDraining(job, withPhase({ ...helper.spec, interStepBufferServiceName }, 'Running'));
  const annotations = {
    [numaAnnotations.forceDrainsStarted]: listOf([...started, helper.metadata.name]),
    [numaAnnotations.failingSince]: null,
  };
  update(job, { spec, annotations }, `use the spec of ${helper.metadata.name} to drain`);
}

/** Stops the sources, waits until Numaflow runs the pipeline like that, then pauses it. */
function drain(job: Recycling, wasFailing: boolean): void {
  const { draft, pipeline } = job;
  const phase = isObserved(pipeline) ? pipeline.status?.phase : undefined;
  if (phase === 'Failed' && !wasFailing) return stamp(job, numaAnnotations.failingSince);
  const spec = forDraining(job, pipeline.spec);
  const annotations = phase && phase !== 'Failed' ? { [numaAnnotations.failingSince]: null } : undefined;
  const preparing = reshape(
    draft,
    pipeline,
    { spec, annotations },
    `stop the sources of ${pipeline.metadata.name}`,
  );
  if (preparing.length > 0 || asksToPause(spec) || phase !== 'Running') return draft.write(preparing);

  // It has fewer pods than it used to, and so gets more time.
  const grace = spec.lifecycle?.pauseGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS;
  const lifecycle = { ...spec.lifecycle, pauseGracePeriodSeconds: Math.ceil((grace * 100) / percentOf(job)) };
  update(job, { spec: withPhase({ ...spec, lifecycle }, 'Paused') }, 'drain');
}

const percentOf = ({ intent }: Recycling): number =>
  intent.spec.strategy?.recycleStrategy?.scaleFactor ?? intent.config.recycling.recycleScaleFactor;

function forDraining(job: Recycling, spec: PipelineSpec): PipelineSpec {
  const counts = new Map(Object.entries(job.draft.status.progressiveStatus?.historicalPodCount ?? {}));
  return pinned(spec, ({ name, source }) =>
    source ? 0 : Math.max(1, Math.ceil(((counts.get(name) ?? 0) * percentOf(job)) / 100)),
  );
}

const update = (
  { draft, pipeline }: Recycling,
  revision: Revision & { spec: PipelineSpec },
  verb: string,
): void => draft.write(reshape(draft, pipeline, revision, `${verb} ${pipeline.metadata.name}`));

const stop = (job: Recycling, marks?: Omit<Revision, 'spec'>): void =>
  update(job, { ...marks, spec: pinned(job.pipeline.spec, () => 0) }, 'take every pod from');

const stamp = (job: Recycling, key: string): void =>
  update(
    job,
    { spec: job.pipeline.spec, annotations: { [key]: timestamp(job.draft.scene.now) } },
    `set ${key} on`,
  );

/** If it has not, the draft wakes when it does. */
function hasPassed(draft: Draft, time: Date): boolean {
  if (draft.scene.now < time) draft.wake(time);
  return draft.scene.now >= time;
}

function timeIn({ metadata }: Pipeline, annotation: string): Date | undefined {
  const time = Date.parse(metadata.annotations?.[annotation] ?? '');
  return Number.isNaN(time) ? undefined : new Date(time);
}

const namesIn = ({ metadata }: Pipeline, annotation: string): string[] =>
  metadata.annotations?.[annotation]?.split(',').filter(Boolean) ?? [];

const listOf = (names: string[]): string => names.map((name) => `${name},`).join('');
