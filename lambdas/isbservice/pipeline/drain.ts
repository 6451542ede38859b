import { numaAnnotations, numaLabels } from '../../../shared/api/numaplane/names.ts';
import { isObserved, type Pipeline, type PipelineSpec } from '../../../shared/api/numaplane/numaflow.ts';
import type { PipelineRolloutSpec } from '../../../shared/api/numaplane/pipeline-rollout.ts';
import { timestamp } from '../../../shared/kube/object.ts';
import { secondsAfter } from '../../../shared/plan/time.ts';
import { remove } from '../../../shared/plan/writes.ts';
import type { Revision } from '../children.ts';
import { builtInRecycling } from '../config.ts';
import type { Draft } from '../draft.ts';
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
  draft: Draft<Pipeline>;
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
export function recycle(job: Recycling): void {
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
  if (intent && hasPassed(draft, secondsAfter(since, minutes * 60))) {
    if (keepUndrainedPipelines && !allowsDataLoss(draft)) return keep(job, 'it did not drain in time');
    return discard(job, 'did not drain in time', true);
  }

  if (mustPause(draft)) pauseForService(job);
  else if (!intent || canIngest(intent.spec.pipeline.spec as PipelineSpec)) drainOrForce(job);
  else stop(job);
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

function pauseForService({ draft, pipeline, isRecreated }: Recycling): void {
  steer(draft, pipeline, true, { mustDrain: isRecreated });
  if (!isRecreated) return;
  const obstacle = whyUndrainable(draft.scene, pipeline);
  if (obstacle) draft.hold('NotDrained', obstacle);
  else awaitDrain(draft, pipeline);
}

function discard({ draft, pipeline }: Recycling, why: string, isLoss = false): void {
  const { name } = pipeline.metadata;
  const events = isLoss ? [draft.event('DrainExpired', `Deleted ${name}, which ${why}`, 'Warning')] : [];
  draft.write(remove(draft.side.childKind, pipeline, { reason: `delete ${name}, which ${why}`, events }));
}

/** Stops trying to drain the pipeline, and leaves it to a person. */
function keep({ draft, pipeline }: Recycling, why: string): void {
  const revision = {
    labels: { [numaLabels.state]: 'recyclable-expired' },
    spec: pinned(pipeline.spec, () => 0),
  };
  const events = [draft.event('NotDrained', notDrained(pipeline, `it is kept, since ${why}`), 'Warning')];
  const writes = reshape(draft, pipeline, revision, `keep ${pipeline.metadata.name}, which may hold data`);
  draft.write(writes.map((write) => ({ ...write, events })));
}

/** A pipeline gets one try with its own spec, and then one with that of each promoted pipeline. */
function drainOrForce(job: Recycling): void {
  const { draft, pipeline, helper } = job;
  const started = namesIn(pipeline, numaAnnotations.forceDrainsStarted);
  const completed = namesIn(pipeline, numaAnnotations.forceDrainsCompleted);
  const failingSince = timeIn(pipeline, numaAnnotations.failingSince);
  const { phase, drainedOnPause } = pipeline.status ?? {};
  // Neither depends on the generation, which `stop` raises: a try that has ended must stay ended.
  const hasEnded =
    (asksToPause(pipeline.spec) && phase === 'Paused' && !drainedOnPause) ||
    (failingSince &&
      hasPassed(draft, secondsAfter(failingSince, settingsOf(job).forceDrainFailureWaitDuration)));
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
  update(job, { spec, annotations }, `use the spec of ${helper.metadata.name} to drain`);
}

/** Stops the sources, waits until Numaflow runs the pipeline like that, then pauses it. */
function drain(job: Recycling, wasFailing: boolean): void {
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
  if (preparing.length > 0 || asksToPause(spec) || phase !== 'Running') return draft.write(preparing);

  // It has fewer pods than it used to, and so gets more time.
  const grace = Math.ceil((graceOf(spec) * 100) / percentOf(job));
  update(job, { spec: withPhase(withGrace(spec, grace), 'Paused') }, 'drain');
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
