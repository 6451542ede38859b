import { numaAnnotations, numaLabels } from '../../../shared/api/numaplane/names.ts';
import { isObserved, type Pipeline, type PipelineSpec } from '../../../shared/api/numaplane/numaflow.ts';
import { secondsAfter } from '../../../shared/plan/time.ts';
import type { Draft } from '../draft.ts';
import { complaintOf } from '../complaint.ts';
import type { Scene } from '../snapshot.ts';
import { partsOf } from './health.ts';
import { withOwnGrace } from './lifecycle.ts';
import { asksToPause, canIngest, graceOf, partitionsOf, verticesOf } from './spec.ts';

// Whether a pipeline may hold data. Neither `Paused` nor `Failed` says that it does not: Numaflow reports the first
// when a pause runs out of time, and the second, with the pods still running, whenever the service is unhealthy.

const WAY_OUT = `To lose that data, annotate its PipelineRollout with ${numaAnnotations.allowDataLoss}=true`;

/** Only the pipelines of a rollout are marked as they start to take in data. */
const mayHaveIngested = ({ metadata, spec }: Pipeline): boolean =>
  canIngest(spec) ||
  metadata.annotations?.[numaAnnotations.requiresDrain] === 'true' ||
  !metadata.labels?.[numaLabels.parent];

/** The evidence that a pipeline's buffers are empty and will stay so. Undefined if there is none. */
export function whyDrained({ vertices }: Scene, pipeline: Pipeline): string | undefined {
  if (!mayHaveIngested(pipeline)) return 'never took in data';
  if (canIngest(pipeline.spec) || !isObserved(pipeline)) return undefined;
  const { phase, drainedOnPause } = pipeline.status ?? {};
  const own = partsOf(pipeline, vertices);
  if (phase === 'Failed' && own.length === 0) return 'never started';
  const hasStopped =
    (phase === 'Paused' || phase === 'Failed') && own.every(({ spec }) => !spec.source || asksToPause(spec));
  return hasStopped && drainedOnPause ? 'has drained' : undefined;
}

/** A drain counts only the buffers. A reduce vertex's open windows are on its volumes, which go with it. */
export function openWindowsIn({ vertices }: Scene, pipeline: Pipeline): string | undefined {
  const reducer = partsOf(pipeline, vertices).find(
    ({ spec }) => spec.udf?.groupBy?.storage?.persistentVolumeClaim,
  );
  return reducer && mayHaveIngested(pipeline)
    ? `the volumes of Vertex ${reducer.metadata.name} may hold open windows`
    : undefined;
}

/** Why it is of no use to pause a pipeline, or keep it paused, in the hope that it empties. */
export function whyUndrainable(scene: Scene, pipeline: Pipeline): string | undefined {
  const { phase, drainedOnPause } = pipeline.status ?? {};
  const isStranded = phase === 'Paused' && !drainedOnPause && mayHaveIngested(pipeline);
  const why =
    openWindowsIn(scene, pipeline) ?? (isStranded && 'it paused before it drained, and must run again');
  return why ? notDrained(pipeline, why) : undefined;
}

export const notDrained = ({ metadata }: Pipeline, why: string): string =>
  `Pipeline ${metadata.name} may hold data: ${why}. ${WAY_OUT}`;

/** Waits for a pipeline that has been asked to pause. That is reported once the pipeline has failed, or is late. */
export function awaitDrain<D extends Draft>(draft: D, pipeline: Pipeline): D {
  const { metadata, status } = pipeline;
  if (isObserved(pipeline) && status?.phase === 'Failed') {
    const why = `Numaflow cannot drain it, and says "${complaintOf(pipeline)}"`;
    return draft.stalled('NotDrained', notDrained(pipeline, why));
  }
  const since = Date.parse(metadata.annotations?.[numaAnnotations.pausedAt] ?? '');
  const grace = graceOf(withOwnGrace(pipeline, pipeline.spec));
  const due = Number.isNaN(since) ? undefined : secondsAfter(new Date(since), grace);
  if (due && draft.scene.now >= due)
    return draft.stalled('NotDrained', notDrained(pipeline, `it has not drained in ${grace} s`));
  return draft.waiting(`Pipeline ${metadata.name} to drain`, due);
}

/** Whether Numaflow would delete a buffer on taking the new spec. It keeps one for each partition of a reader. */
export function dropsBuffers(from: PipelineSpec, to: PipelineSpec): boolean {
  const kept = new Map(
    verticesOf(to).map((vertex) => [vertex.name, vertex.source ? 0 : partitionsOf(vertex)]),
  );
  return verticesOf(from).some(
    (vertex) => !vertex.source && (kept.get(vertex.name) ?? 0) < partitionsOf(vertex),
  );
}
