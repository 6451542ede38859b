import { z } from 'zod';
import type { Shares } from '../../backend-list.ts';
import type { Routing } from '../../router.ts';
import { parseJson } from '../alb-claims.ts';
import type { GatewayRoute } from './objects.ts';

// While a Rollout sends traffic away from stable, it notes on the route what it asked for. By that it finds a route
// that its selector has stopped matching, knows its own weights after they had to be rounded, and keeps another
// Rollout that is at rest from taking the route's label away.

/** JSON: the shares, by `NAMESPACE/ROLLOUT`. Stored in clusters: never rename it. */
const ANNOTATION = 'towpath.dev/weights';

const notesSchema = z.record(z.string(), z.object({ canary: z.number(), experiments: z.number() }));

const notesOn = ({ metadata }: GatewayRoute) =>
  notesSchema.safeParse(parseJson(metadata.annotations?.[ANNOTATION])).data ?? {};

const authorOf = ({ namespace, owner }: Routing) => `${namespace}/${owner.object.metadata.name}`;

export const noteOn = (route: GatewayRoute, routing: Routing): Shares | undefined =>
  notesOn(route)[authorOf(routing)];

export const hasOthersNote = (route: GatewayRoute, routing: Routing): boolean =>
  Object.keys(notesOn(route)).some((author) => author !== authorOf(routing));

/** The annotations to merge into the route. Other Rollouts' notes stay. */
export function withNote(route: GatewayRoute, routing: Routing, shares: Shares | undefined) {
  if (!shares && !noteOn(route, routing)) return undefined;
  const json = JSON.stringify({ ...notesOn(route), [authorOf(routing)]: shares });
  return { [ANNOTATION]: json === '{}' ? null : json };
}
