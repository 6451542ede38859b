import { createHash } from 'node:crypto';
import { print } from '../analysis/expr/print.ts';
import { argoNamespaceOf } from '../http/route.ts';
import type { Settings } from '../plan/settings.ts';
import { evaluateOn } from './expression.ts';
import type { TriggerCondition } from './setup.ts';
import type { Subscription } from './subscriptions.ts';
import { STATE_TRIGGERS, triggersOf } from './triggers.ts';
import type { Story, StoryVariables } from './variables.ts';

// Decides which triggers a story sets off. Pure.

/** As many as Argo remembers. */
const MAX_NOTIFIED = 100;

/** What has been told of how one release stands. Stored in the table: new fields must be optional. */
export interface Recollection {
  /** Under Argo's keys, so that what it has told is not told again. */
  notified: string[];
  progress?: { mark: string; since: number };
}

/** One message to send. With no templates it is the default one. */
export interface Firing {
  subscription: Subscription;
  templates: string[];
}

/** With no definition, a trigger sends the default message. */
export function conditionsOf({ setup, trigger }: Subscription): TriggerCondition[] | string {
  const parsed = setup.triggers.get(trigger) ?? { ok: true, value: [{ when: '', oncePer: '', send: [] }] };
  return parsed.ok ? parsed.value : parsed.problem;
}

export interface FiringContext {
  story: Story;
  variablesFor(subscription: Subscription): StoryVariables;
  settings: Settings;
}

export function fire(subscriptions: Subscription[], before: Recollection, context: FiringContext) {
  const { story, settings } = context;
  const { release, event, at } = story;
  const mark = JSON.stringify([release.version, release.state, release.phase, release.step, release.pods]);
  const isStill = before.progress?.mark === mark && !story.isTimed;
  const progress = event || isStill ? before.progress : { mark, since: at };
  const notified = new Set(before.notified);
  const firings: Firing[] = [];
  const problems: string[] = [];

  for (const subscription of subscriptions) {
    const { setup, trigger, service, recipient } = subscription;
    const ours = STATE_TRIGGERS.get(trigger);
    if (event && !triggersOf(story).includes(trigger)) continue;
    const conditions = conditionsOf(subscription);
    if (typeof conditions === 'string') problems.push(conditions);
    const valueOf = (source: string) => evaluateOn(source, context.variablesFor(subscription), new Date(at));

    for (const [index, { when, oncePer, send }] of (typeof conditions === 'string'
      ? []
      : conditions
    ).entries()) {
      if (!event && !when && !ours) continue;
      const holds =
        (!when || valueOf(when) === true) &&
        (!!event || !ours || ours(release, at - (progress?.since ?? at)));
      const once = holds && oncePer ? valueOf(oncePer) : undefined;
      const key = [
        ...(once === undefined ? [] : [print(once)]),
        ...(setup.namespace === argoNamespaceOf(settings) ? [] : [setup.namespace]),
        trigger,
        `[${index}].${createHash('sha1').update(when).digest('base64url')}`,
        service,
        recipient,
      ].join(':');
      if (event && once === undefined) {
        if (holds) firings.push({ subscription, templates: send });
        continue;
      }
      if (!holds) notified.delete(key);
      if (!holds || notified.has(key)) continue;
      notified.add(key);
      firings.push({ subscription, templates: send });
    }
  }
  return { firings, problems, recollection: { notified: [...notified].slice(-MAX_NOTIFIED), progress } };
}
