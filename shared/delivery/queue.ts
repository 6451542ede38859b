import type { QueuePlace, StoredPolicy } from '../api/towpath/policy.ts';
import { fields } from '../kube/object.ts';
import type { Write } from '../plan/controller.ts';
import { patchStatus } from '../plan/writes.ts';
import type { Policy } from './policies.ts';

// A cap is a queue in its policy's status. Each change to it is guarded by the policy's version, so two releases cannot
// both take the last place. A release joins several queues in one fixed order, and keeps no place in a later one while
// it waits in an earlier, so no two releases wait for each other.

/** Keeps a policy far below the API server's limit. Any more releases wait outside, and try again. */
export const MAX_QUEUE_LENGTH = 1000;

const holderOf = ({ team, uid }: Pick<QueuePlace, 'team' | 'uid'>): string => team ?? uid;

export const queueOf = ({ status }: StoredPolicy): QueuePlace[] => status?.queue ?? [];

/** The places of the releases that may be under way. */
export function admittedIn(policy: StoredPolicy): QueuePlace[] {
  const [cap] = fields(policy.spec, ['maxConcurrent']);
  const holders = [...new Set(queueOf(policy).map(holderOf))].slice(0, Number(cap ?? 0));
  return queueOf(policy).filter((place) => holders.includes(holderOf(place)));
}

export const isAdmitted = ({ object }: Policy, { uid, team }: Pick<QueuePlace, 'team' | 'uid'>): boolean =>
  admittedIn(object).some((place) => place.uid === uid && place.team === team);

/** A member goes beside the rest of its team, so that the team keeps its place when one of them leaves. */
function joined(queue: QueuePlace[], place: QueuePlace): QueuePlace[] {
  if (queue.some(({ uid, team }) => uid === place.uid && team === place.team)) return queue;
  const others = queue.filter(({ uid }) => uid !== place.uid);
  const mate = others.findLastIndex((other) => holderOf(other) === holderOf(place));
  if (mate >= 0) return others.toSpliced(mate + 1, 0, place);
  return others.length < MAX_QUEUE_LENGTH ? [...others, place] : others;
}

const save = ({ kind, object, title }: Policy, queue: QueuePlace[], verb: string): Write[] =>
  patchStatus(
    kind,
    object,
    { before: { queue: queueOf(object) }, after: { queue } },
    { reason: `${verb} the queue of ${title}` },
  );

export const leaveQueues = (policies: Policy[], isLeaving: (place: QueuePlace) => boolean): Write[] =>
  policies.flatMap((policy) =>
    save(
      policy,
      queueOf(policy.object).filter((place) => !isLeaving(place)),
      'leave',
    ),
  );

/** Brings a release's places into line with the caps that it must get past, which are among `policies`. */
export function keepPlaces(policies: Policy[], caps: Policy[], place: QueuePlace): Write[] {
  const awaited = caps.find((cap) => !isAdmitted(cap, place));
  const needed = awaited ? caps.slice(0, caps.indexOf(awaited) + 1) : caps;
  return [
    ...leaveQueues(
      policies.filter((policy) => !needed.includes(policy)),
      ({ uid }) => uid === place.uid,
    ),
    ...(awaited ? save(awaited, joined(queueOf(awaited.object), place), 'join') : []),
  ];
}
