import { moveMessages } from './messages.ts';
import type { Move, Sight } from './moves.ts';
import { deadlineOf, runPipeline } from './pipeline.ts';
import { runService } from './service.ts';
import { runVertex } from './vertex.ts';

/** What the stand-in for Numaflow does next. `npm run check:numaflow` runs its scenarios on the real controller. */
export const nextMoves = (sight: Sight, now: Date): Move[] => [
  ...moveMessages(sight),
  ...sight.services.flatMap((service) => runService(sight, service)),
  ...sight.pipelines.flatMap((pipeline) => runPipeline(sight, pipeline, now)),
  ...sight.vertices.flatMap((vertex) => runVertex(sight, vertex)),
];

/** When the next pause or deletion runs out of time, in epoch milliseconds. */
export const nextDeadline = ({ pipelines }: Sight): number => Math.min(...pipelines.map(deadlineOf));
