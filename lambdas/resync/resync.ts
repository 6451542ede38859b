import { hash } from 'node:crypto';
import { isOfRoots, listsWhole, type Source } from '../../shared/catalog/intake.ts';
import type { Warn } from '../../shared/catalog/wakes.ts';
import type { Kube } from '../../shared/kube/api.ts';
import { hasStatus } from '../../shared/kube/errors.ts';
import { inMember, type Membership, viewOf } from '../../shared/members/sources.ts';
import { type Key, keyId } from '../../shared/plan/key.ts';
import type { Scope } from '../../shared/plan/settings.ts';
import { type DelayedKey, LEISURELY_KEYS_PER_SECOND, type Queues } from '../../shared/runtime/queue.ts';
import { Census, type Counted } from './census.ts';

/** A root at rest is visited this often all the same, in case it depends on something that no list shows. */
export const LONGEST_REST_MS = 86_400_000;
const DIGEST_LENGTH = 16;

export interface ResyncPorts {
  kube: Pick<Kube, 'pages'>;
  /** With what to list in each member. */
  members?: { membership: Membership; sources: Source[] };
  queues: Pick<Queues, 'sendAll'>;
  /** By `keyId`, the digest at which each was last found at rest. */
  restingDigests(keys: Key[]): Promise<Map<string, string>>;
  warn: Warn;
}

export interface ResyncOptions {
  sources: Source[];
  scope: Scope;
  spreadSeconds: number;
  /** Spread a few keys over less than `spreadSeconds`. */
  isHurried?: boolean;
  /** A change in this ends every rest. */
  settingsDigest?: string;
  /** Aborts when the invocation is about to run out of time. */
  signal: AbortSignal;
}

export interface ResyncOutcome {
  sent: number;
  /** The roots that are as they were when they were last found at rest. */
  resting: number;
  failures: Failure[];
  /** Apart, since a member that is down says nothing about our own health. */
  memberFailures: Failure[];
}

interface Failure {
  source: string;
  cause: string;
}

/** Lists everything, and sends once the key of each root that may have something to do. A source that fails stops no other. */
export async function resync(options: ResyncOptions, ports: ResyncPorts): Promise<ResyncOutcome> {
  const { census, ...faults } = await takeCensus(options, ports);
  const wanted = census.counted.filter(({ activity }) => activity !== 'done');
  // A digest that leaves out a kind would not show a change to it.
  const calm = faults.failures.length > 0 ? [] : wanted.filter(({ activity }) => activity === 'calm');
  const digests = new Map(calm.map((each) => [keyId(each.key), digestOf(each, options)]));
  const resting = await ports.restingDigests(calm.map(({ key }) => key)).catch((error: unknown) => {
    ports.warn('cannot tell which are at rest', { cause: String(error) });
    return new Map<string, string>();
  });

  const messages = wanted
    .map(({ key }) => ({ key, digest: digests.get(keyId(key)) }))
    .filter(({ key, digest }) => !digest || resting.get(keyId(key)) !== digest);
  const enough = options.isHurried ? Math.floor(messages.length / LEISURELY_KEYS_PER_SECOND) : Infinity;
  const spreadSeconds = Math.min(options.spreadSeconds, enough);
  await ports.queues.sendAll(
    messages.map((each): DelayedKey => ({ ...each, delaySeconds: slotOf(each.key, spreadSeconds + 1) })),
  );
  return { sent: messages.length, resting: wanted.length - messages.length, ...faults };
}

async function takeCensus({ sources, scope, signal }: ResyncOptions, ports: ResyncPorts) {
  const census = new Census(scope, ports.warn);
  const [failures, memberFailures]: [Failure[], Failure[]] = [[], []];

  async function count(source: Source, kube: ResyncPorts['kube']): Promise<Failure[]> {
    const { id, kind, namespace, labelSelector } = source;
    if (!census.needs(source)) return [];
    try {
      signal.throwIfAborted();
      for await (const page of kube.pages(kind, {
        namespace,
        labelSelector,
        metadataOnly: !listsWhole(source),
      })) {
        for (const object of page.items) census.add(source, object);
        signal.throwIfAborted();
      }
      return [];
    } catch (error) {
      return hasStatus(error, 404) ? [] : [{ source: id, cause: String(error) }];
    }
  }

  /** Side by side, and each only up to its first failure, so that members that hang cost one time-out in all. */
  async function countMembers({ membership, sources: inEach }: NonNullable<ResyncPorts['members']>) {
    const visits = (await membership.members()).map(async (member) => {
      for (const source of inEach) {
        const [failure] = await count(inMember(source, member), viewOf(membership, member.name));
        if (failure) return void memberFailures.push(failure);
      }
    });
    await Promise.all(visits);
  }

  // Roots go first, since they say whom the rest wake.
  const holdsRoots = ({ interests }: Source) => Number(interests.some(isOfRoots));
  for (const source of sources.toSorted((a, b) => holdsRoots(b) - holdsRoots(a)))
    failures.push(...(await count(source, ports.kube)));
  if (ports.members)
    await countMembers(ports.members).catch((error) =>
      failures.push({ source: 'members', cause: String(error) }),
    );
  return { census, failures, memberFailures };
}

/** It also changes once a day, at a time of the key's own. */
function digestOf({ key, digest }: Counted, { settingsDigest }: ResyncOptions): string {
  const day = Math.floor((Date.now() + slotOf(key, LONGEST_REST_MS)) / LONGEST_REST_MS);
  return hash('sha256', JSON.stringify([digest, day, settingsDigest]), 'base64url').slice(0, DIGEST_LENGTH);
}

/** A key gets the same every time, so its visits stay one period apart. */
const slotOf = (key: Key, slots: number): number =>
  hash('sha256', keyId(key), 'buffer').readUInt32BE() % slots;
