import type { PipelineSpec, Scale, VertexSpec } from '../../../shared/api/numaplane/numaflow.ts';

// Pure edits of a pipeline's spec. A live one may have been edited into any shape, and is then put right.

const DEFAULT_GRACE_SECONDS = 30;

export const verticesOf = ({ vertices }: PipelineSpec): VertexSpec[] =>
  Array.isArray(vertices) ? vertices.filter(Boolean) : [];

export const asksToPause = (spec: { lifecycle?: { desiredPhase?: string } }): boolean =>
  spec.lifecycle?.desiredPhase === 'Paused';

/** Numaflow ignores the bounds of a vertex whose scaling is disabled. */
export const isOff = ({ scale }: VertexSpec): boolean => scale?.max === 0 && !scale.disabled;

export const canIngest = (spec: PipelineSpec): boolean =>
  !asksToPause(spec) && verticesOf(spec).some((vertex) => vertex.source && !isOff(vertex));

export const graceOf = ({ lifecycle }: PipelineSpec): number =>
  lifecycle?.pauseGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS;

export const withGrace = (spec: PipelineSpec, pauseGracePeriodSeconds: number | undefined): PipelineSpec => ({
  ...spec,
  lifecycle: { ...spec.lifecycle, pauseGracePeriodSeconds },
});

export const partitionsOf = ({ partitions = 1, udf }: VertexSpec): number =>
  udf?.groupBy && !udf.groupBy.keyed ? 1 : Math.max(partitions, 1);

/** Bounds on a reduce vertex would leave a partition with no pod, and Numaflow refuses them on an ordered one. */
export const hasPodPerPartition = (vertex: VertexSpec, pipeline?: PipelineSpec): boolean =>
  Boolean(vertex.udf?.groupBy) || (!vertex.source && Boolean((vertex.ordered ?? pipeline?.ordered)?.enabled));

export const withPause = (spec: PipelineSpec, isPaused: boolean): PipelineSpec =>
  isPaused === asksToPause(spec) ? spec : withPhase(spec, isPaused ? 'Paused' : 'Running');

export const withPhase = (spec: PipelineSpec, desiredPhase: 'Running' | 'Paused'): PipelineSpec => ({
  ...spec,
  lifecycle: { ...spec.lifecycle, desiredPhase },
});

export const withScales = (
  spec: PipelineSpec,
  scaleOf: (vertex: VertexSpec, index: number) => Scale | undefined,
): PipelineSpec => ({
  ...spec,
  vertices: verticesOf(spec).map((vertex, index) => ({ ...vertex, scale: scaleOf(vertex, index) })),
});

/** Fixes the number of pods of each vertex that `podsOf` has a number for, unless its partitions fix it already. */
export const pinned = (
  spec: PipelineSpec,
  podsOf: (vertex: VertexSpec) => number | undefined,
): PipelineSpec =>
  withScales(spec, (vertex) => {
    const pods = podsOf(vertex);
    if (pods === undefined) return vertex.scale;
    if (hasPodPerPartition(vertex, spec))
      return vertex.scale && { ...vertex.scale, min: undefined, max: undefined };
    return { ...vertex.scale, min: pods, max: pods, disabled: undefined };
  });
