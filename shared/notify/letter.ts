import { renderTemplate, TemplateError } from '../template/index.ts';
import { merged } from '../plan/writes.ts';
import { mapText, parseWith } from './documents.ts';
import type { Firing } from './firing.ts';
import { plainMessage } from './plain.ts';
import { services } from './services/index.ts';
import { type Letter, type Messenger, Undeliverable } from './services/service.ts';
import { titleOfSetup } from './setup.ts';
import type { Subscription } from './subscriptions.ts';
import { type Story, variablesOf } from './variables.ts';

/** The keys of a notification Secret, as text. */
export type NotificationSecrets = Record<string, string>;

function serviceOf({ setup, service: name }: Subscription, secrets: NotificationSecrets) {
  const declared = setup.services.get(name);
  if (!declared) throw new Undeliverable(`${titleOfSetup(setup)} has no service named ${name}`);
  const messenger: Messenger<unknown, unknown> | undefined = services.get(declared.type);
  if (!messenger)
    throw new Undeliverable(
      `the service ${declared.type} is not served. Choose from ${[...services.keys()].join(', ')}`,
    );
  if (!declared.options.ok) throw new Undeliverable(declared.options.problem);
  const filled = mapText(declared.options.value, (text) =>
    text.replace(/\$([\w-]+)/g, (whole, key: string) =>
      Object.hasOwn(secrets, key) ? (secrets[key] ?? '') : whole,
    ),
  );
  const options = parseWith(messenger.options, filled);
  if (!options.ok)
    throw new Undeliverable(`the service ${name} in ${titleOfSetup(setup)}: ${options.problem}`);
  return { type: declared.type, messenger, options: options.value };
}

const fieldOf = (fields: unknown, name: string): unknown =>
  Object.entries(fields ?? {}).find(([key]) => key.toLowerCase() === name.toLowerCase())?.[1];

/** Where several templates set a field, the last that gives any text counts. */
const withoutBlanks = (value: object): object =>
  JSON.parse(JSON.stringify(value, (_, item: unknown) => (item === '' ? undefined : item))) as object;

/** Writes one message and sends nothing. Throws `Undeliverable` if the setup is at fault. */
export function writeLetter(
  { subscription, templates }: Firing,
  story: Story,
  { id, secrets, now }: { id: string; secrets: NotificationSecrets; now: Date },
) {
  const { setup, trigger, service, recipient } = subscription;
  const { type, messenger, options } = serviceOf(subscription, secrets);
  const escape = (text: string) => messenger.escape?.(text, options) ?? text;

  function rendered(change: (text: string) => string): Pick<Letter, 'message' | 'part'> {
    const data = { ...mapText(variablesOf(story), change), secrets, serviceType: service, recipient };
    return templates.reduce((earlier, name) => {
      const template = setup.templates.get(name);
      if (!template) throw new Undeliverable(`${titleOfSetup(setup)} has no template named ${name}`);
      if (!template.ok) throw new Undeliverable(template.problem);
      const section = fieldOf(template.value, type);
      const wanted = {
        message: fieldOf(template.value, 'message'),
        part: type === 'webhook' ? fieldOf(section, service) : section,
      };
      try {
        return merged(earlier, withoutBlanks(mapText(wanted, (source) => renderTemplate(source, data, now))));
      } catch (error) {
        if (!(error instanceof TemplateError)) throw error;
        throw new Undeliverable(`template.${name} in ${titleOfSetup(setup)}: ${error.message}`);
      }
    }, {});
  }

  const plain = plainMessage(trigger, story);
  const text = mapText(plain, escape);
  const letter: Letter = {
    ...(templates.length > 0 ? rendered(escape) : { message: [text.title, ...text.lines].join('\n') }),
    id,
    trigger,
    recipient,
    story,
    plain,
    isPlain: templates.length === 0,
    unescapedPart: () => rendered((each) => each).part,
  };
  const content = messenger.compose(letter, options);
  return {
    type,
    /** Holds a secret only if a template puts one there. */
    content,
    address: messenger.address(options, recipient),
    deliver: (post: Parameters<typeof messenger.deliver>[2]) => messenger.deliver(content, options, post),
  };
}
