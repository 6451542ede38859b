import { z } from 'zod';
import { numaflowKinds } from '../../../shared/api/numaplane/kinds.ts';
import { numaAnnotations } from '../../../shared/api/numaplane/names.ts';
import { isObserved, type Pipeline, type Vertex } from '../../../shared/api/numaplane/numaflow.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { edit } from '../../../shared/plan/writes.ts';
import { revise } from '../children.ts';
import type { PipelineDraft } from '../draft.ts';
import type { Scene } from '../snapshot.ts';
import { partsOf } from './health.ts';
import { hasPodPerPartition, partitionsOf, verticesOf } from './spec.ts';

// A vertex's size is its Vertex's `replicas`, which a person or the autoscaler sets. Numaflow overwrites that with a
// pinned size, and keeps it when the pin is lifted. So the write that lifts a pin also notes the sizes that are owed.

const DEFAULT_MAX_PODS = 50;

const sizes = z.record(z.string(), z.int().min(0));
export type Sizes = z.infer<typeof sizes>;

export const owing = (owed: Sizes): Record<string, string> => ({
  [numaAnnotations.podsOwed]: JSON.stringify(owed),
});

function owedTo({ metadata }: Pipeline): Map<string, number> {
  try {
    return new Map(
      Object.entries(sizes.parse(JSON.parse(metadata.annotations?.[numaAnnotations.podsOwed] ?? '{}'))),
    );
  } catch {
    return new Map();
  }
}

function sizeOf({ spec }: Vertex): number {
  const { replicas = 1, scale: { disabled, min = 0, max = DEFAULT_MAX_PODS } = {} } = spec;
  if (spec.udf?.groupBy) return partitionsOf(spec);
  return disabled ? replicas : Math.min(Math.max(replicas, min), max);
}

/** How many pods each vertex runs when it is not paused, counting those that it is owed. */
export function sizesOf({ vertices }: Scene, pipeline: Pipeline): Sizes {
  const owed = owedTo(pipeline);
  const actual = new Map(partsOf(pipeline, vertices).map((vertex) => [vertex.spec.name, sizeOf(vertex)]));
  return Object.fromEntries(
    verticesOf(pipeline.spec).map(({ name }) => [name, Math.max(actual.get(name) ?? 0, owed.get(name) ?? 0)]),
  );
}

/** For a promoted pipeline that is retired with no trial to take over from it. Its drain and its successor need them. */
export function rememberSizes(draft: PipelineDraft, promoted: Pipeline): PipelineDraft {
  const shares = draft.status.progressiveStatus?.promotedPipelineStatus;
  const isShared = shares?.name === promoted.metadata.name && !shares.scaleValuesRestoredToOriginal;
  return isShared ? draft : draft.withProgress({ historicalPodCount: sizesOf(draft.scene, promoted) });
}

export const resize = (vertex: Vertex, replicas: number): Write[] =>
  edit(
    numaflowKinds.vertex,
    vertex,
    { spec: { replicas } },
    { reason: `scale ${vertex.metadata.name} to ${replicas}` },
  );

/** Raises each vertex to the size that it is owed, once Numaflow has passed the pipeline's spec on to it. */
export function givePodsBack(draft: PipelineDraft, pipeline: Pipeline): PipelineDraft {
  const { name, annotations = {} } = pipeline.metadata;
  if (!(numaAnnotations.podsOwed in annotations)) return draft;
  const vertices = partsOf(pipeline, draft.scene.vertices);
  const what = `${name} to get its pods back`;
  if (isObserved(pipeline) && pipeline.status?.phase === 'Failed') return draft.waitingLater(what);
  const waiting = draft.waiting(what);
  if (!isObserved(pipeline) || vertices.length < verticesOf(pipeline.spec).length) return waiting;

  const owed = owedTo(pipeline);
  const raises = vertices.flatMap((vertex) => {
    const { name: own, scale: { disabled, max = DEFAULT_MAX_PODS } = {} } = vertex.spec;
    const pods = Math.min(owed.get(own) ?? 0, disabled ? Infinity : max);
    return sizeOf(vertex) < pods && !hasPodPerPartition(vertex.spec) ? resize(vertex, pods) : [];
  });
  if (raises.length > 0) return waiting.writingEach(raises.map((write) => [write]));
  const paid = { annotations: { [numaAnnotations.podsOwed]: null } };
  return waiting.writing(revise(draft, pipeline, paid, `note that ${name} has its pods`));
}
