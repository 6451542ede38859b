import { load } from 'js-yaml';
import { z } from 'zod';
import { numaflowKinds, riderKinds } from '../../shared/api/numaplane/kinds.ts';
import { numaLabels } from '../../shared/api/numaplane/names.ts';
import { type Parsed, parseObject } from '../../shared/api/parse.ts';
import type { Reads } from '../../shared/kube/api.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import type { Kind, KubeObject } from '../../shared/kube/object.ts';
import { type ChildRules, pipelineDefaults, serviceDefaults } from './defaults.ts';
import { riskyFields, withoutNulls } from './risk.ts';
import { schedules } from './schedule.ts';

const CONFIG_NAMESPACE = 'numaplane-system';
const CONTROLLER_CONFIG = 'numaplane-controller-config';
const SETTINGS_KEY = 'config.yaml';
const MAX_LENGTH = 64 * 1024;

const strategy = z.enum(['progressive', 'pause-and-drain', 'no-strategy']);
export const scaleFactor = z.int().min(1).max(100);

const permittedRiders = z
  .string()
  .transform((text) => text.replaceAll(/\s/g, '').split(';').filter(Boolean))
  .pipe(z.array(z.string().regex(/^group=[^,]*,kind=[^,]+$/, 'must be group=…,kind=…')));

/** Not strict: the file also holds settings for parts of Numaplane that we do not replace. */
const controllerConfig = z.object({
  defaultUpgradeStrategy: strategy.or(z.literal('')).optional(),
  progressive: z
    .object({
      defaultAssessmentSchedule: z.array(z.object({ kind: z.string(), schedule: z.string() })).optional(),
    })
    .optional(),
  permittedRiders: permittedRiders.default([]),
  pipeline: z
    .object({
      recycleScaleFactor: scaleFactor.default(50),
      maxRecyclableDurationMinutes: z.int32().min(0).default(60),
      forceDrainFailureWaitDuration: z.int32().min(0).default(15),
      keepUndrainedPipelines: z.boolean().default(true),
    })
    .prefault({}),
});

export const riderId = ({ group, kind }: Kind): string => `group=${group},kind=${kind}`;

const builtIn = controllerConfig.parse({
  defaultUpgradeStrategy: 'progressive',
  permittedRiders: Object.values(riderKinds).map(riderId).join(';'),
  pipeline: { maxRecyclableDurationMinutes: 240 },
});

export const builtInRecycling = builtIn.pipeline;

export interface Config {
  strategy: z.infer<typeof strategy>;
  /** Whether somebody chose `no-strategy`. Getting it because a setting was left out is no consent to lose data. */
  acceptsLoss: boolean;
  service: ChildRules;
  pipeline: ChildRules;
  permittedRiders: string[];
  recycling: (typeof builtIn)['pipeline'];
}

interface ConfigMap extends KubeObject {
  data?: Record<string, string>;
}

class Malformed extends Error {}

/** A malformed ConfigMap never falls back to a default, which might be the less careful choice. */
export async function readConfig(reads: Reads, namespace: string): Promise<Parsed<Config>> {
  const labelled = (namespace: string, value: string) =>
    reads.list<ConfigMap>(kinds.configMap, { namespace, labelSelector: `${numaLabels.config}=${value}` });
  const [main, fieldLists, local] = await Promise.all([
    reads.get<ConfigMap>({ kind: kinds.configMap, namespace: CONFIG_NAMESPACE, name: CONTROLLER_CONFIG }),
    labelled(CONFIG_NAMESPACE, 'usde-config'),
    labelled(namespace, 'namespace-level-config'),
  ]);
  try {
    return { ok: true, value: combine(main, fieldLists, local) };
  } catch (error) {
    if (error instanceof Malformed) return { ok: false, problem: error.message };
    throw error;
  }
}

function combine(main: ConfigMap | undefined, fieldLists: ConfigMap[], local: ConfigMap[]): Config {
  const settings = main ? decode(main, SETTINGS_KEY, controllerConfig) : builtIn;
  const rulesFor = (child: keyof typeof schedules, defaults: ChildRules): ChildRules => {
    const name = numaflowKinds[child].kind.toLowerCase();
    const entry = settings.progressive?.defaultAssessmentSchedule?.find(
      ({ kind }) => kind.toLowerCase() === name,
    );
    const schedule = entry && parseObject(schedules[child], entry.schedule);
    if (main && schedule && !schedule.ok) {
      throw malformed(
        main,
        SETTINGS_KEY,
        `progressive.defaultAssessmentSchedule for ${entry.kind}: ${schedule.problem}`,
      );
    }
    return {
      fields: lookUp(fieldLists, name, riskyFields) ?? defaults.fields,
      schedule: schedule?.ok ? schedule.value : defaults.schedule,
    };
  };
  const chosen = lookUp(local, 'upgradeStrategy', strategy) ?? settings.defaultUpgradeStrategy;
  return {
    strategy: chosen || 'no-strategy',
    acceptsLoss: chosen === 'no-strategy',
    service: rulesFor('service', serviceDefaults),
    pipeline: rulesFor('pipeline', pipelineDefaults),
    permittedRiders: settings.permittedRiders,
    recycling: settings.pipeline,
  };
}

function lookUp<T>(maps: ConfigMap[], key: string, schema: z.ZodType<T>): T | undefined {
  const [first, second] = maps.filter(({ data }) => data?.[key]);
  if (first && second) throw malformed(second, key, `also set by ${first.metadata.name}`);
  return first && decode(first, key, schema);
}

function decode<T>(map: ConfigMap, key: string, schema: z.ZodType<T>): T {
  const text = map.data?.[key];
  if (text === undefined) throw malformed(map, key, 'required');
  if (text.length > MAX_LENGTH) throw malformed(map, key, `over the limit of ${MAX_LENGTH} characters`);
  let value: unknown;
  try {
    // Numaplane's own file leaves the later lines of a quoted string unindented, which the `yaml` package refuses.
    value = load(text) ?? {};
  } catch (error) {
    throw malformed(map, key, `not YAML: ${(error as Error).message.replace(/:?\n.*/s, '')}`);
  }
  if (!fits(value)) throw malformed(map, key, `its aliases expand past ${MAX_LENGTH} characters`);
  const parsed = parseObject(schema, withoutNulls(value));
  if (!parsed.ok) throw malformed(map, key, parsed.problem);
  return parsed.value;
}

/** Counts an alias each time that it is used, and stops at the limit. */
function fits(value: unknown): boolean {
  const pending = [value];
  let size = 0;
  while (pending.length > 0 && size <= MAX_LENGTH) {
    const next = pending.pop();
    const parts = typeof next === 'object' && next !== null ? Object.values(next) : [];
    size += typeof next === 'string' ? next.length : parts.length;
    pending.push(...parts);
  }
  return size <= MAX_LENGTH;
}

const malformed = ({ metadata }: ConfigMap, key: string, problem: string) =>
  new Malformed(`ConfigMap ${metadata.namespace}/${metadata.name}, key ${key}: ${problem}`);
