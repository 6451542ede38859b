import { createHash } from 'node:crypto';
import { z } from 'zod';
import { notificationAnnotations } from '../../shared/api/argo/notifications.ts';
import type { Bulletin } from '../../shared/notify/bulletin.ts';
import { fire, type Recollection } from '../../shared/notify/firing.ts';
import { type NotificationSecrets, writeLetter } from '../../shared/notify/letter.ts';
import { jsonText, type Post, RateLimited, Undeliverable } from '../../shared/notify/services/service.ts';
import type { Setup } from '../../shared/notify/setup.ts';
import { subscriptionsOf, titleOfSubscription } from '../../shared/notify/subscriptions.ts';
import { type Story, variablesOf } from '../../shared/notify/variables.ts';
import type { Settings } from '../../shared/plan/settings.ts';
import type { Notes } from '../../shared/runtime/notes.ts';

// Turns one release's bulletins into messages, and sends those that are due.

const FIRST_RETRY_MS = 5000;
const MAX_RETRY_MS = 900_000;
/** A message that fails when it is this old is not tried again. */
export const GIVE_UP_MS = 3_600_000;
/** Enough to know a bulletin that comes again after a crash. */
const MAX_SEEN = 100;
const MAX_PENDING = 500;
/** DynamoDB limits the length of one update. */
const MAX_REMOVED = 100;

/** One message that has yet to be sent. */
interface Delivery {
  bulletin: string;
  /** The namespace of its setup. */
  from: string;
  trigger: string;
  service: string;
  recipient: string;
  templates: string[];
  tries: number;
  dueAt: number;
}

/** Stored in the table: new fields must be optional. */
export interface NotifierMemory extends Recollection {
  uid: string;
  seen: string[];
  /** Oldest first. */
  pending: Delivery[];
}

export interface RoundPorts {
  mailbox: Notes<Bulletin>;
  recall(): Promise<NotifierMemory | undefined>;
  remember(memory: NotifierMemory): Promise<void>;
  setups(): Promise<Setup[]>;
  secretsOf(setup: Setup): Promise<NotificationSecrets>;
  /** Absent if the release is needed and has gone. */
  storyOf(bulletin: Bulletin, setups: Setup[]): Promise<Story | undefined>;
  postFor(from: string, service: string): Post;
  onSent(what: string): void;
  /** @param isLost It concerns one message, which will not be sent. */
  onProblem(story: Story, problem: string, isLost: boolean): void;
  onRetry(what: string, error: Error): void;
  settings: Settings;
  /** No message is begun after this. */
  until: number;
  now(): number;
}

const notifiedSchema = jsonText.pipe(z.record(z.string(), z.unknown()));

/** What Argo has told of a release counts as told. */
function firstMemory(
  { release, object }: Story,
  { seen = [], pending = [] }: Partial<NotifierMemory> = {},
): NotifierMemory {
  const told = notifiedSchema.safeParse(object.metadata.annotations?.[notificationAnnotations.notified]).data;
  return { uid: release.uid, notified: Object.keys(told ?? {}), seen, pending };
}

const destinationOf = ({ from, service, recipient }: Delivery): string =>
  JSON.stringify([from, service, recipient]);
const idOf = ({ bulletin, from, trigger, service, recipient, templates }: Delivery): string =>
  createHash('sha256')
    .update(JSON.stringify([bulletin, from, trigger, service, recipient, templates]))
    .digest('hex')
    .slice(0, 32);

/** Gives the time at which to come back, if anything is left. */
export async function deliverMail(ports: RoundPorts): Promise<number | undefined> {
  const bulletins = [...(await ports.mailbox.read()).values()].sort((a, b) => a.at - b.at);
  if (bulletins.length === 0) return undefined;
  const [setups, recalled] = await Promise.all([ports.setups(), ports.recall()]);
  const secrets = new Map<Setup, NotificationSecrets>();
  for (const setup of setups) secrets.set(setup, await ports.secretsOf(setup));
  const stories = new Map<string, Story>();
  let memory = recalled;

  for (const bulletin of bulletins) {
    const story = await ports.storyOf(bulletin, setups);
    if (!story) continue;
    stories.set(story.id, story);
    if (memory?.uid !== story.release.uid) memory = firstMemory(story, memory);
    if (!memory.seen.includes(story.id) && memory.pending.every((each) => each.bulletin !== story.id))
      memory = withStory(memory, story, setups, secrets, ports);
  }

  const pending = memory?.pending.filter(({ bulletin }) => stories.has(bulletin)) ?? [];
  // One write at a time, so that the last to land is the newest.
  let saving = Promise.resolve();
  const save = () => (saving = saving.then(() => memory && ports.remember({ ...memory, pending })));
  await save();

  async function send(delivery: Delivery, story: Story): Promise<void> {
    const { from, service, templates } = delivery;
    const setup = setups.find(({ namespace }) => namespace === from);
    if (!setup) throw new Undeliverable(`the setup in ${from} no longer counts`);
    const given = { id: idOf(delivery), secrets: secrets.get(setup) ?? {}, now: new Date(ports.now()) };
    await writeLetter({ subscription: { ...delivery, setup }, templates }, story, given).deliver(
      ports.postFor(from, service),
    );
  }

  /** Each destination gets its messages in order, and waits for no other. */
  async function serve(destination: string): Promise<void> {
    for (const delivery of pending.filter((each) => destinationOf(each) === destination)) {
      const story = stories.get(delivery.bulletin);
      if (!story || delivery.dueAt > ports.now() || ports.now() > ports.until) return;
      const error = await send(delivery, story).catch((cause: unknown) => concealed(cause, secrets.values()));
      const dueAt = error && retryTime(error, delivery, story, ports.now());
      if (dueAt) Object.assign(delivery, { dueAt, tries: delivery.tries + 1 });
      else pending.splice(pending.indexOf(delivery), 1);
      if (!error) ports.onSent(titleOfSubscription(delivery));
      else if (dueAt) ports.onRetry(titleOfSubscription(delivery), error);
      else ports.onProblem(story, `Could not send ${titleOfSubscription(delivery)}: ${error.message}`, true);
      await save();
      if (dueAt) return;
    }
  }
  const served = await Promise.allSettled([...new Set(pending.map(destinationOf))].map(serve));
  for (const result of served) if (result.status === 'rejected') throw result.reason;

  const finished = bulletins.filter(({ id }) => pending.every(({ bulletin }) => bulletin !== id));
  await ports.mailbox.write(new Map(finished.slice(0, MAX_REMOVED).map(({ id }) => [id, undefined])));
  if (finished.length > MAX_REMOVED) return ports.now();
  const heads = new Map(pending.toReversed().map((each) => [destinationOf(each), each.dueAt]));
  return heads.size > 0 ? Math.min(...heads.values()) : undefined;
}

function withStory(
  memory: NotifierMemory,
  story: Story,
  setups: Setup[],
  secrets: ReadonlyMap<Setup, NotificationSecrets>,
  ports: RoundPorts,
): NotifierMemory {
  const { subscriptions, problems: unread } = subscriptionsOf(story.object.metadata, setups);
  const variables = variablesOf(story);
  const { firings, problems, recollection } = fire(subscriptions, memory, {
    story,
    settings: ports.settings,
    variablesFor: ({ setup }) => ({ ...variables, secrets: secrets.get(setup) ?? {} }),
  });
  for (const problem of new Set([...unread, ...problems]))
    ports.onProblem(story, `Notifications: ${problem}`, false);
  const all = [
    ...memory.pending,
    ...firings.map(({ subscription: { setup, ...to }, templates }): Delivery => ({
      ...to,
      bulletin: story.id,
      from: setup.namespace,
      templates,
      tries: 0,
      dueAt: 0,
    })),
  ];
  for (const dropped of all.slice(0, -MAX_PENDING))
    ports.onProblem(
      story,
      `Could not send ${titleOfSubscription(dropped)}: ${MAX_PENDING} later messages are waiting`,
      true,
    );
  return {
    ...memory,
    ...recollection,
    seen: [...memory.seen, story.id].slice(-MAX_SEEN),
    pending: all.slice(-MAX_PENDING),
  };
}

/** A reply may quote a credential, and more people can read Events than the Secret. */
function concealed(cause: unknown, secrets: Iterable<NotificationSecrets>): Error {
  const error = cause instanceof Error ? cause : new Error(String(cause));
  const values = [...secrets].flatMap((each) => Object.values(each).map((value) => value.trim()));
  const message = values.reduce(
    (text, value) => (value ? text.replaceAll(value, '(secret)') : text),
    error.message,
  );
  return Object.defineProperty(error, 'message', { value: message });
}

function retryTime(error: Error, { tries }: Delivery, story: Story, now: number): number | undefined {
  if (error instanceof Undeliverable || now - story.at > GIVE_UP_MS) return undefined;
  if (error instanceof RateLimited)
    return now + Math.min(Math.max(error.seconds, 2 ** tries) * 1000, GIVE_UP_MS);
  return now + Math.min(FIRST_RETRY_MS * 2 ** tries, MAX_RETRY_MS);
}
