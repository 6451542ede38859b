import type { Ref } from '../kube/object.ts';
import { eventAbout } from '../plan/writes.ts';
import type { Routing } from './router.ts';

/** The reason and the Event for a write to a router's object. */
export function weightChange({ owner }: Routing, { kind, name }: Ref, canaryWeight: number) {
  const what = `${kind.kind} ${name}, with the canary at weight ${canaryWeight}`;
  const event = { reason: `Updated${kind.kind}`, message: `Updated ${what}` };
  return { reason: `update ${what}`, events: [eventAbout(owner.kind, owner.object, event)] };
}
