import { createHash } from 'node:crypto';
import { isOfRoots, keyFor, keysFor, type Source } from '../../shared/catalog/intake.ts';
import type { Kube } from '../../shared/kube/api.ts';
import { hasStatus } from '../../shared/kube/errors.ts';
import { type KubeObject, refTo } from '../../shared/kube/object.ts';
import { inMember, type Membership, viewOf } from '../../shared/members/sources.ts';
import { type Key, keyId } from '../../shared/plan/key.ts';
import type { Queues } from '../../shared/runtime/queue.ts';
import { inScope } from '../../shared/plan/scope.ts';
import type { Scope } from '../../shared/plan/settings.ts';

export interface ResyncPorts {
  kube: Pick<Kube, 'pages'>;
  /** With what to list in each member. */
  members?: { membership: Membership; sources: Source[] };
  queues: Pick<Queues, 'sendAll'>;
}

export interface ResyncOptions {
  sources: Source[];
  scope: Scope;
  spreadSeconds: number;
  /** Aborts when the invocation is about to run out of time. */
  signal: AbortSignal;
}

export interface ResyncOutcome {
  sent: number;
  failures: Failure[];
  /** Apart, since a member that is down says nothing about our own health. */
  memberFailures: Failure[];
}

interface Failure {
  source: string;
  cause: string;
}

/** Sends every key once. A source that fails does not stop the others. */
export async function resync(options: ResyncOptions, ports: ResyncPorts): Promise<ResyncOutcome> {
  const { sources, scope, spreadSeconds, signal } = options;
  const outcome: ResyncOutcome = { sent: 0, failures: [], memberFailures: [] };
  /** Keys already sent, and those of another instance's roots. */
  const settled = new Set<string>();

  async function sendPage({ kind, interests }: Source, objects: KubeObject[]): Promise<void> {
    const keys = new Map<string, Key>();
    for (const object of objects) {
      for (const interest of interests) {
        if (inScope(scope, kind, object)) {
          for (const key of keysFor(interest, object, scope)) keys.set(keyId(key), key);
        } else if (isOfRoots(interest)) {
          settled.add(keyId(keyFor(interest.controller, refTo(kind, object))));
        }
      }
    }
    const fresh = [...keys].filter(([id]) => !settled.has(id));
    await ports.queues.sendAll(fresh.map(([id, key]) => ({ key, delaySeconds: slotOf(id, spreadSeconds) })));
    for (const [id] of fresh) settled.add(id);
    outcome.sent += fresh.length;
  }

  async function sendSource(source: Source, kube: ResyncPorts['kube'], failures: Failure[]): Promise<void> {
    const { id, kind, namespace, labelSelector, interests } = source;
    const metadataOnly = !interests.some(({ resyncsNames }) => resyncsNames);
    try {
      signal.throwIfAborted();
      for await (const page of kube.pages(kind, { namespace, labelSelector, metadataOnly })) {
        await sendPage(source, page.items);
        signal.throwIfAborted();
      }
    } catch (error) {
      if (!hasStatus(error, 404)) failures.push({ source: id, cause: String(error) });
    }
  }

  /** Side by side, and each only up to its first failure, so that members that hang cost one time-out in all. */
  async function sendMembers({
    membership,
    sources: inEach,
  }: NonNullable<ResyncPorts['members']>): Promise<void> {
    const visits = (await membership.members()).map(async (member) => {
      const failures: Failure[] = [];
      for (const source of inEach) {
        if (failures.length === 0)
          await sendSource(inMember(source, member), viewOf(membership, member.name), failures);
      }
      outcome.memberFailures.push(...failures);
    });
    await Promise.all(visits);
  }

  // Roots go first, so that a child of another instance's root is not taken for a leftover.
  const holdsRoots = ({ interests }: Source) => Number(interests.some(isOfRoots));
  const routed = sources.filter(({ interests }) =>
    interests.some(({ wakes, resyncsNames }) => wakes.length > 0 || resyncsNames),
  );
  for (const source of routed.toSorted((a, b) => holdsRoots(b) - holdsRoots(a)))
    await sendSource(source, ports.kube, outcome.failures);
  if (ports.members) {
    await sendMembers(ports.members).catch((error) =>
      outcome.failures.push({ source: 'members', cause: String(error) }),
    );
  }
  return outcome;
}

/** A key gets the same delay every time, so its visits stay one period apart. */
const slotOf = (id: string, spreadSeconds: number): number =>
  createHash('sha256').update(id).digest().readUInt32BE() % (spreadSeconds + 1);
