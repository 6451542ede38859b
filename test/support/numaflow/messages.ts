import { numaflowKinds } from '../../../shared/api/numaplane/kinds.ts';
import { annotate, type Move, ownedBy, type Sight } from './moves.ts';
import { podsFor } from './vertex.ts';

// No message moves in any test. This model of them serves the stand-in and the real controller alike: an annotation
// on each Vertex that reads a buffer says whether that buffer holds data.

const BACKLOG = 'test.towpath.dev/backlog';

export const hasBacklog = (vertex: any): boolean => BACKLOG in (vertex.metadata.annotations ?? {});

const partitionsOf = ({ spec }: any): number => (spec.udf?.groupBy && spec.partitions) || 1;

const canWork = (vertex: any): boolean =>
  podsFor(vertex) >= partitionsOf(vertex) && !/^(bad|stuck)/.test(vertex.spec.udf?.container.image ?? '');

/** Buffers fill while a source has pods, and empty once it has none and every reader can work. */
export const moveMessages = ({ pipelines, vertices }: Sight): Move[] =>
  pipelines.flatMap((pipeline) => {
    const own = ownedBy(pipeline, vertices);
    const readers = own.filter(({ spec }) => !spec.source);
    const isFilling = own.some((vertex) => vertex.spec.source && podsFor(vertex) > 0);
    if (!isFilling && !readers.every(canWork)) return [];
    return readers.flatMap((vertex) =>
      annotate(numaflowKinds.vertex, vertex, BACKLOG, isFilling ? 'true' : null),
    );
  });
