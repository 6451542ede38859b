import type { PipelineSpec, Scale, VertexSpec } from '../../../shared/api/numaplane/numaflow.ts';

// Pure edits of a pipeline's spec. A live one may have been edited into any shape, and is then put right.

export const verticesOf = ({ vertices }: PipelineSpec): VertexSpec[] =>
  Array.isArray(vertices) ? vertices.filter(Boolean) : [];

export const asksToPause = (spec: PipelineSpec): boolean => spec.lifecycle?.desiredPhase === 'Paused';

export const canIngest = (spec: PipelineSpec): boolean =>
  !asksToPause(spec) && verticesOf(spec).some(({ source, scale }) => source && scale?.max !== 0);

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

/** Fixes the number of pods of each vertex that `podsOf` has a number for. */
export const pinned = (
  spec: PipelineSpec,
  podsOf: (vertex: VertexSpec) => number | undefined,
): PipelineSpec =>
  withScales(spec, (vertex) => {
    const pods = podsOf(vertex);
    return pods === undefined ? vertex.scale : { ...vertex.scale, min: pods, max: pods, disabled: undefined };
  });
