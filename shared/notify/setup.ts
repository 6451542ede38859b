import { z } from 'zod';
import { NOTIFICATION_CONFIG_MAP } from '../api/argo/notifications.ts';
import type { Parsed } from '../api/parse.ts';
import { parseSelector } from '../api/selector.ts';
import { argoNamespaceOf } from '../http/route.ts';
import type { Reads } from '../kube/api.ts';
import { kinds } from '../kube/kinds.ts';
import type { KubeObject } from '../kube/object.ts';
import type { Settings } from '../plan/settings.ts';
import { caseless, MAX_LISTED, nameList, parseYaml } from './documents.ts';
import { syntaxErrorIn } from './expression.ts';

const expression = z.coerce
  .string()
  .superRefine((source, context) => {
    const error = source && syntaxErrorIn(source);
    if (error) context.addIssue(error);
  })
  .default('');
const conditions = z
  .array(caseless({ when: expression, oncePer: expression, send: nameList }))
  .max(MAX_LISTED)
  .default([]);
const fields = z.record(z.string(), z.unknown()).default({});
const selector = z
  .string()
  .max(4096, { abort: true })
  .default('')
  .transform((text, context) => {
    const parsed = parseSelector(text);
    if (!parsed) context.addIssue('must be a label selector');
    return parsed ?? {};
  });
const defaultSubscriptions = z
  .array(caseless({ recipients: nameList, triggers: nameList, selector }))
  .max(10 * MAX_LISTED)
  .default([]);

export type TriggerCondition = z.infer<typeof conditions>[number];

/** One notification ConfigMap. A key that cannot be read spoils only what uses it. */
export interface Setup {
  namespace: string;
  services: Map<string, { type: string; options: Parsed<Record<string, unknown>> }>;
  templates: Map<string, Parsed<Record<string, unknown>>>;
  triggers: Map<string, Parsed<TriggerCondition[]>>;
  subscriptions: z.infer<typeof defaultSubscriptions>;
  /** By service. The empty name has those of every other. */
  defaultTriggers: Map<string, string[]>;
  /** With the keys that decide who subscribes. */
  problems: string[];
}

export function parseSetup(namespace: string, data: Record<string, string> = {}): Setup {
  const setup: Setup = {
    namespace,
    services: new Map(),
    templates: new Map(),
    triggers: new Map(),
    subscriptions: [],
    defaultTriggers: new Map(),
    problems: [],
  };
  for (const [key, text] of Object.entries(data)) {
    const [what, ...rest] = key.split('.');
    const name = rest.join('.');
    const read = <T>(schema: z.ZodType<T>): Parsed<T> => {
      const parsed = parseYaml(schema, text);
      return parsed.ok
        ? parsed
        : { ok: false, problem: `${key} in ${titleOfSetup(setup)}: ${parsed.problem}` };
    };
    const listed = <T>(parsed: Parsed<T[]>): T[] => {
      if (!parsed.ok) setup.problems.push(parsed.problem);
      return parsed.ok ? parsed.value : [];
    };
    if (what === 'service')
      setup.services.set(rest.at(-1) ?? '', { type: rest[0] ?? '', options: read(fields) });
    if (what === 'template') setup.templates.set(name, read(fields));
    if (what === 'trigger') setup.triggers.set(name, read(conditions));
    if (what === 'defaultTriggers') setup.defaultTriggers.set(name, listed(read(nameList)));
    if (key === 'subscriptions') setup.subscriptions = listed(read(defaultSubscriptions));
  }
  return setup;
}

export const titleOfSetup = ({ namespace }: Setup): string =>
  `ConfigMap ${namespace}/${NOTIFICATION_CONFIG_MAP}`;

/** Whose setups serve a release in this namespace, the nearest last. */
export const setupNamespaces = (settings: Settings, namespace: string): string[] => [
  ...new Set([argoNamespaceOf(settings), ...(settings.selfServiceNotifications ? [namespace] : [])]),
];

/** One that is absent is empty. */
export async function readSetup(reads: Pick<Reads, 'get'>, namespace: string): Promise<Setup> {
  const ref = { kind: kinds.configMap, namespace, name: NOTIFICATION_CONFIG_MAP };
  return parseSetup(namespace, (await reads.get<KubeObject & { data?: Record<string, string> }>(ref))?.data);
}

export const readSetups = (
  reads: Pick<Reads, 'get'>,
  settings: Settings,
  namespace: string,
): Promise<Setup[]> =>
  Promise.all(setupNamespaces(settings, namespace).map((each) => readSetup(reads, each)));
