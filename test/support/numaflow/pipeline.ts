import { isDeepStrictEqual } from 'node:util';
import { numaflowKinds } from '../../../shared/api/numaplane/kinds.ts';
import { timestamp } from '../../../shared/kube/object.ts';
import { hasBacklog } from './messages.ts';
import {
  annotate,
  change,
  condition,
  type Fault,
  isAskedToPause,
  isHealthy,
  isObserved,
  keepFinalizer,
  type Move,
  NF,
  ownedBy,
  partOf,
  serviceOf,
  type Sight,
} from './moves.ts';
import { clamp } from './vertex.ts';

const PAUSED_AT = `${NF}pause-timestamp`;

/** When its pause or its deletion runs out of time, in epoch milliseconds. */
export function deadlineOf({ metadata, spec: { lifecycle }, status }: any): number {
  if (metadata.deletionTimestamp)
    return Date.parse(metadata.deletionTimestamp) + (lifecycle?.deletionGracePeriodSeconds ?? 30) * 1000;
  if (status?.phase !== 'Pausing') return Infinity;
  return (
    Date.parse(metadata.annotations?.[PAUSED_AT]) + (lifecycle?.pauseGracePeriodSeconds ?? 30) * 1000 ||
    Infinity
  );
}

export function runPipeline(sight: Sight, pipeline: any, now: Date): Move[] {
  const kind = numaflowKinds.pipeline;
  const { metadata, status } = pipeline;
  const live = ownedBy(pipeline, sight.vertices);
  if (metadata.deletionTimestamp) {
    const mayGo = !live.some(hasBacklog) || now.getTime() >= deadlineOf(pipeline);
    return mayGo ? keepFinalizer(kind, pipeline, false) : setPhase(sourcesIn(live), 'Paused');
  }
  const report = (changes: object) => [
    ...keepFinalizer(kind, pipeline, true),
    ...change(kind, pipeline, 'status', { ...status, observedGeneration: metadata.generation, ...changes }),
  ];
  // Its pods run on as they are, whatever the spec asks.
  const fault = faultIn(sight, pipeline);
  if (fault) return report({ phase: 'Failed', conditions: [condition('Deployed', fault)] });

  const updates = keepVertices(pipeline, live);
  if (updates.length > 0) return updates;
  const { moves, ...lifecycle } = pauseOrResume(sight, pipeline, live, now);
  const sick = live.find((vertex) => !isHealthy(vertex));
  const ailment: Fault | undefined = live.every(isObserved)
    ? sick && ['Unavailable', `Vertex "${sick.spec.name}" is not healthy`]
    : ['Progressing', 'a vertex is being updated'];
  return [...moves, ...report({ ...lifecycle, conditions: [condition('VerticesHealthy', ailment)] })];
}

const isOrdered = ({ spec }: any, vertex: any): boolean =>
  !vertex.source && !vertex.udf?.groupBy && Boolean((vertex.ordered ?? spec.ordered)?.enabled);

function faultIn(sight: Sight, pipeline: any): Fault | undefined {
  const { vertices, edges } = pipeline.spec;
  const loose = edges.find(({ to }: any) => !vertices.some(({ name }: any) => name === to));
  if (loose) return ['InvalidSpec', `there is no vertex named "${loose.to}"`];
  if (
    vertices.some(
      (each: any) => isOrdered(pipeline, each) && (each.scale?.min ?? each.scale?.max) !== undefined,
    )
  )
    return ['InvalidSpec', 'an ordered vertex has bounds'];
  return isHealthy(serviceOf(sight, pipeline))
    ? undefined
    : ['ReconcileFixedResourcesFailed', 'isbsvc not healthy'];
}

const sourcesIn = (vertices: any[]) => vertices.filter(({ spec }) => spec.source);

const setPhase = (vertices: any[], desiredPhase: string): Move[] =>
  vertices.flatMap((vertex) =>
    change(numaflowKinds.vertex, vertex, 'spec', { ...vertex.spec, lifecycle: { desiredPhase } }),
  );

/** Sources stop as a pause begins, and the rest as it ends, drained or not. */
function pauseOrResume(sight: Sight, pipeline: any, vertices: any[], now: Date) {
  const stamp = (time: string | null) => annotate(numaflowKinds.pipeline, pipeline, PAUSED_AT, time);
  const { metadata, status } = pipeline;
  if (!isAskedToPause(pipeline))
    return {
      phase: 'Running',
      drainedOnPause: undefined,
      moves: [...stamp(null), ...setPhase(vertices, 'Running')],
    };
  if (status?.phase === 'Paused') return { moves: [] };
  const sources = sourcesIn(vertices);
  if (!metadata.annotations?.[PAUSED_AT])
    return { phase: 'Pausing', moves: [...setPhase(sources, 'Paused'), ...stamp(timestamp(now))] };

  const isDrained =
    sources.every((each) => ownedBy(each, sight.pods).length === 0) && !vertices.some(hasBacklog);
  if (!isDrained && now.getTime() < deadlineOf(pipeline)) return { phase: 'Pausing', moves: [] };
  return { phase: 'Paused', ...(isDrained && { drainedOnPause: true }), moves: setPhase(vertices, 'Paused') };
}

/**
 * A vertex that changes takes the pipeline's desired phase at once. It keeps its `replicas` if the new bounds allow,
 * and otherwise gets the fewest that they do. So a pinned size outlasts the pin.
 */
function keepVertices(pipeline: any, live: any[]): Move[] {
  const kind = numaflowKinds.vertex;
  const { metadata, spec, status } = pipeline;
  const isPausing =
    isAskedToPause(pipeline) || status?.phase?.startsWith('Paus') || metadata.annotations?.[PAUSED_AT];
  const removals = live
    .filter((vertex) => !spec.vertices.some(({ name }: any) => name === vertex.spec.name))
    .map((object): Move => ({ op: 'delete', kind, object }));
  const updates = spec.vertices.flatMap((vertex: any): Move[] => {
    const pods = vertex.partitions ?? 1;
    const scale = isOrdered(pipeline, vertex) ? { min: pods, max: pods } : vertex.scale;
    const wanted = JSON.parse(
      JSON.stringify({ ...vertex, scale, interStepBufferServiceName: spec.interStepBufferServiceName }),
    );
    const lifecycle = { desiredPhase: isAskedToPause(pipeline) ? 'Paused' : 'Running' };
    const first = isPausing ? 0 : clamp(1, scale);
    const object = live.find((each) => each.spec.name === vertex.name);
    if (!object) {
      const labels = { [`${NF}pipeline-name`]: metadata.name, [`${NF}vertex-name`]: vertex.name };
      const own = partOf(numaflowKinds.pipeline, pipeline, `${metadata.name}-${vertex.name}`, labels);
      return [
        { op: 'create', kind, object: { metadata: own, spec: { ...wanted, lifecycle, replicas: first } } },
      ];
    }
    const { replicas = 0, lifecycle: _, ...rest } = object.spec;
    if (isDeepStrictEqual(rest, wanted)) return [];
    return change(kind, object, 'spec', {
      ...wanted,
      lifecycle,
      replicas: clamp(replicas, scale) === replicas ? replicas : first,
    });
  });
  return [...removals, ...updates];
}
