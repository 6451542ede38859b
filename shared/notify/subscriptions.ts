import { z } from 'zod';
import { notificationAnnotations } from '../api/argo/notifications.ts';
import { matchesSelector } from '../api/selector.ts';
import type { NewMeta } from '../kube/object.ts';
import { caseless, nameList, parseYaml } from './documents.ts';
import type { Setup } from './setup.ts';

/** The most subscriptions that one release may have. */
export const MAX_SUBSCRIPTIONS = 100;

/** One trigger for one recipient, under the setup that serves it. */
export interface Subscription {
  setup: Setup;
  trigger: string;
  service: string;
  recipient: string;
}

const listSchema = z.array(
  caseless({
    trigger: nameList,
    destinations: z.array(caseless({ service: z.string(), recipients: nameList })).default([]),
  }),
);

interface Wish {
  /** Empty for the default ones. */
  triggers: string[];
  service: string;
  recipients: string[];
}

function wishesIn(key: string, text: string): Wish[] | string {
  const { subscribe, subscriptions } = notificationAnnotations;
  if (key.startsWith(subscribe)) {
    const [first = '', service] = key.slice(subscribe.length).split('.');
    const recipients = text ? text.split(';').flatMap((each) => each.trim() || []) : [''];
    return [{ triggers: service === undefined ? [] : [first], service: service ?? first, recipients }];
  }
  if (!key.startsWith(subscriptions)) return [];
  const parsed = parseYaml(listSchema, text);
  if (!parsed.ok) return `the annotation ${key}: ${parsed.problem}`;
  return parsed.value.flatMap(({ trigger: triggers, destinations }) =>
    destinations.map((destination) => ({ triggers, ...destination })),
  );
}

/** A setup serves an annotation if it has the service. Where several do, those that have the trigger too. */
function* granted({ triggers, service, recipients }: Wish, setups: Setup[]): Generator<Subscription> {
  const serving = setups.filter(({ services }) => services.has(service));
  const candidates = serving.length > 0 ? serving : setups.slice(-1);
  for (const setup of candidates) {
    const { defaultTriggers: defaults } = setup;
    for (const trigger of triggers.length > 0
      ? triggers
      : (defaults.get(service) ?? defaults.get('') ?? [])) {
      const isDefined = (each: Setup) => each.triggers.has(trigger);
      const serves = candidates.some(isDefined)
        ? isDefined(setup)
        : triggers.length === 0 || setup === candidates.at(-1);
      if (serves) for (const recipient of recipients) yield { setup, trigger, service, recipient };
    }
  }
}

function* byDefault(setup: Setup, { labels }: NewMeta): Generator<Subscription> {
  for (const { selector, triggers, recipients } of setup.subscriptions) {
    if (!matchesSelector(selector, labels)) continue;
    for (const trigger of triggers.length > 0 ? triggers : (setup.defaultTriggers.get('') ?? [])) {
      for (const [service = '', recipient = ''] of recipients.map((each) => each.split(':')))
        yield { setup, trigger, service, recipient };
    }
  }
}

/** Who is to hear of this release, by its annotations and by default. */
export function subscriptionsOf(metadata: NewMeta, setups: Setup[]) {
  const problems = setups.flatMap((setup) => setup.problems);
  const sources = setups.map((setup) => byDefault(setup, metadata));
  for (const [key, text] of Object.entries(metadata.annotations ?? {})) {
    const wishes = wishesIn(key, text);
    if (typeof wishes === 'string') problems.push(wishes);
    for (const wish of typeof wishes === 'string' ? [] : wishes) {
      if (wish.recipients.length === 0) problems.push(`the annotation ${key} names no recipient`);
      else if (granted(wish, setups).next().done)
        problems.push(`the annotation ${key} names no trigger, and there are no defaultTriggers`);
      sources.push(granted(wish, setups));
    }
  }

  const found = new Map<string, Subscription>();
  let count = 0;
  for (const source of sources) {
    for (const each of source) {
      if (++count > MAX_SUBSCRIPTIONS) break;
      found.set(JSON.stringify([each.setup.namespace, each.trigger, each.service, each.recipient]), each);
    }
  }
  if (count > MAX_SUBSCRIPTIONS)
    problems.push(`only the first ${MAX_SUBSCRIPTIONS} subscriptions are served`);
  return { subscriptions: [...found.values()], problems };
}

export const titleOfSubscription = ({ trigger, service, recipient }: Omit<Subscription, 'setup'>): string =>
  `${trigger} to ${service}${recipient && ` ${JSON.stringify(recipient)}`}`;
