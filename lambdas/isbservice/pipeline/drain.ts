import { numaAnnotations, numaLabels } from '../../../shared/api/numaplane/names.ts';
import { isObserved, type Pipeline, type PipelineSpec } from '../../../shared/api/numaplane/numaflow.ts';
import type { PipelineRolloutSpec } from '../../../shared/api/numaplane/pipeline-rollout.ts';
import { timestamp } from '../../../shared/kube/object.ts';
import { secondsAfter } from '../../../shared/plan/time.ts';
import { remove } from '../../../shared/plan/writes.ts';
import type { Revision } from '../children.ts';
import { builtInRecycling } from '../config.ts';
import type { PipelineDraft } from '../draft.ts';
import { isExpired, reasonOf } from '../family.ts';
import type { Intent } from '../snapshot.ts';
import {
  awaitDrain,
  dropsBuffers,
  notDrained,
  openWindowsIn,
  whyDrained,
  whyUndrainable,
} from './contents.ts';
import { failsForService } from './health.ts';
import { allowsDataLoss, mustPause, reshape, steer } from './lifecycle.ts';
import { asksToPause, canIngest, graceOf, pinned, withGrace, withPhase } from './spec.ts';

export interface Recycling {
  draft: PipelineDraft;
  /** Absent while the rollout is invalid. The pipeline is then still drained, but its time does not run out. */
  intent?: Intent<PipelineRolloutSpec>;
  pipeline: Pipeline;
  /** Whether it is making way for a successor, which cannot start until it has gone. */
  isRecreated: boolean;
  /** The promoted pipeline, if it is what the rollout asks for. Its spec may drain what this one's cannot. */
  helper?: Pipeline;
}

const settingsOf = ({ intent }: Recycling) => intent?.config.recycling ?? builtInRecycling;

/** Takes a recyclable pipeline one step towards being drained and deleted. */
export function recycle(job: Recycling): PipelineDraft {
  const { draft, intent, pipeline } = job;
  const drained = whyDrained(draft.scene, pipeline);
  const windows = allowsDataLoss(draft) ? undefined : openWindowsIn(draft.scene, pipeline);
  const why = consentToDelete(job) ?? (windows ? undefined : drained);
  if (why) return discard(job, why);
  if (isExpired(pipeline)) return stop(job);
  if (drained && windows) return keep(job, windows);

  const since = timeIn(pipeline, numaAnnotations.recyclableSince);
  if (!since) return stamp(job, numaAnnotations.recyclableSince);
  const { maxRecyclableDurationMinutes: minutes, keepUndrainedPipelines } = settingsOf(job);
  const expiresAt = intent && secondsAfter(since, minutes * 60);
  if (expiresAt && draft.scene.now >= expiresAt) {
    if (keepUndrainedPipelines && !allowsDataLoss(draft)) return keep(job, 'it did not drain in time');
    return discard(job, 'did not drain in time', true);
  }

  const isFlowing = !intent || canIngest(intent.spec.pipeline.spec as PipelineSpec);
  const next = mustPause(draft) ? pauseForService : isFlowing ? drainOrForce : stop;
  return next(job).waking(expiresAt);
}

/** The user's word that this pipeline may go with whatever it holds. */
function consentToDelete({ draft, intent, pipeline, isRecreated }: Recycling): string | undefined {
  if (pipeline.metadata.annotations?.[numaAnnotations.markedForDeletion] === 'true')
    return 'is marked for deletion';
  if (isExpired(pipeline)) return allowsDataLoss(draft) ? 'may lose its data' : undefined;
  return isRecreated && (allowsDataLoss(draft) || intent?.config.acceptsLoss)
    ? 'is being recreated'
    : undefined;
}

function pauseForService({ draft, pipeline, isRecreated }: Recycling): PipelineDraft {
  const [paused] = steer(draft, pipeline, true, { mustDrain: isRecreated });
  if (!isRecreated) return paused;
  const obstacle = whyUndrainable(draft.scene, pipeline);
  return obstacle ? paused.stalled('NotDrained', obstacle) : awaitDrain(paused, pipeline);
}

function discard({ draft, pipeline }: Recycling, why: string, isLoss = false): PipelineDraft {
  const { name } = pipeline.metadata;
  const events = isLoss ? [draft.event('DrainExpired', `Deleted ${name}, which ${why}`, 'Warning')] : [];
  return draft.writing(
    remove(draft.side.childKind, pipeline, { reason: `delete ${name}, which ${why}`, events }),
  );
}

/** Stops trying to drain the pipeline, and leaves it to a person. */
function keep({ draft, pipeline }: Recycling, why: string): PipelineDraft {
  const revision = {
    labels: { [numaLabels.state]: 'recyclable-expired' },
    spec: pinned(pipeline.spec, () => 0),
  };
  const events = [draft.event('NotDrained', notDrained(pipeline, `it is kept, since ${why}`), 'Warning')];
  const writes = reshape(draft, pipeline, revision, `keep ${pipeline.metadata.name}, which may hold data`);
  return draft.writing(writes.map((write) => ({ ...write, events })));
}

/** A pipeline gets one try with its own spec, and then one with that of each promoted pipeline. */
function drainOrForce(given: Recycling): PipelineDraft {
  const { draft, pipeline, helper } = given;
  const started = namesIn(pipeline, numaAnnotations.forceDrainsStarted);
  const completed = namesIn(pipeline, numaAnnotations.forceDrainsCompleted);
  const failingSince = timeIn(pipeline, numaAnnotations.failingSince);
  const { phase, drainedOnPause } = pipeline.status ?? {};
  // Neither depends on the generation, which `stop` raises: a try that has ended must stay ended.
  const hasRunOut = asksToPause(pipeline.spec) && phase === 'Paused' && !drainedOnPause;
  const givesUpAt =
    failingSince && secondsAfter(failingSince, settingsOf(given).forceDrainFailureWaitDuration);
  const hasEnded = hasRunOut || (givesUpAt && draft.scene.now >= givesUpAt);
  const job = { ...given, draft: draft.waking(hasEnded ? undefined : givesUpAt) };
  const isForcing = started.some((name) => !completed.includes(name));
  const hasOwnTry = started.length === 0 && reasonOf(pipeline) !== 'progressive-replaced-failed';

  if ((isForcing || hasOwnTry) && !hasEnded) return drain(job, failingSince !== undefined);
  if (isForcing)
    return stop(job, { annotations: { [numaAnnotations.forceDrainsCompleted]: listOf(started) } });
  if (!helper || started.includes(helper.metadata.name)) return stop(job);

  const { interStepBufferServiceName } = pipeline.spec;
  // Numaflow deletes the buffers that a new spec has no use for. Then the pipeline's own gets another try instead.
  const base = dropsBuffers(pipeline.spec, helper.spec) ? pipeline.spec : helper.spec;
  const spec = forDraining(job, withPhase({ ...base, interStepBufferServiceName }, 'Running'));
  const annotations = {
    [numaAnnotations.forceDrainsStarted]: listOf([...started, helper.metadata.name]),
    [numaAnnotations.failingSince]: null,
  };
  return update(job, { spec, annotations }, `use the spec of ${helper.metadata.name} to drain`);
}

/** Stops the sources, waits until Numaflow runs the pipeline like that, then pauses it. */
function drain(job: Recycling, wasFailing: boolean): PipelineDraft {
  const { draft, pipeline } = job;
  const phase = isObserved(pipeline) ? pipeline.status?.phase : undefined;
  // While its service is unhealthy every pipeline has failed, which says nothing about its own spec.
  const isFailing = phase === 'Failed' && !failsForService(pipeline);
  if (isFailing && !wasFailing) return stamp(job, numaAnnotations.failingSince);
  // Numaflow stops any vertex that changes during a pause.
  const spec = asksToPause(pipeline.spec) ? pipeline.spec : forDraining(job, pipeline.spec);
  const annotations = phase && !isFailing ? { [numaAnnotations.failingSince]: null } : undefined;
  const preparing = reshape(
    draft,
    pipeline,
    { spec, annotations },
    `stop the sources of ${pipeline.metadata.name}`,
  );
  if (preparing.length > 0 || asksToPause(spec) || phase !== 'Running') return draft.writing(preparing);

  // It has fewer pods than it used to, and so gets more time.
  const grace = Math.ceil((graceOf(spec) * 100) / percentOf(job));
  return update(job, { spec: withPhase(withGrace(spec, grace), 'Paused') }, 'drain');
}

const percentOf = (job: Recycling): number =>
  job.intent?.spec.strategy?.recycleStrategy?.scaleFactor ?? settingsOf(job).recycleScaleFactor;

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
): PipelineDraft => draft.writing(reshape(draft, pipeline, revision, `${verb} ${pipeline.metadata.name}`));

const stop = (job: Recycling, marks?: Omit<Revision, 'spec'>): PipelineDraft =>
  update(job, { ...marks, spec: pinned(job.pipeline.spec, () => 0) }, 'take every pod from');

const stamp = (job: Recycling, key: string): PipelineDraft =>
  update(
    job,
    { spec: job.pipeline.spec, annotations: { [key]: timestamp(job.draft.scene.now) } },
    `set ${key} on`,
  );

function timeIn({ metadata }: Pipeline, annotation: string): Date | undefined {
  const time = Date.parse(metadata.annotations?.[annotation] ?? '');
  return Number.isNaN(time) ? undefined : new Date(time);
}

const namesIn = ({ metadata }: Pipeline, annotation: string): string[] =>
  metadata.annotations?.[annotation]?.split(',').filter(Boolean) ?? [];

const listOf = (names: string[]): string => names.map((name) => `${name},`).join('');
