import { parseDocument } from 'yaml';
import { z } from 'zod';
import { dryRunMetrics } from '../../../shared/api/argo/rollout-analysis.ts';
import { parseDuration } from '../../../shared/api/duration.ts';
import { time } from '../../../shared/api/fields.ts';
import { type Parsed, parseObject } from '../../../shared/api/parse.ts';
import { applicationAnnotations, releaseAnnotations } from '../../../shared/api/shipper/names.ts';
import type { KubeObject } from '../../../shared/kube/object.ts';
import { jsonIn } from '../json.ts';

export const MAX_ANNOTATION_LENGTH = 16_384;

const DURATION = 'must be a duration such as 30s or 5m';

const ruleSchema = z
  .strictObject({
    after: z.string(DURATION).transform(parseDuration).pipe(z.number(DURATION).min(0, DURATION)),
    analysis: z.strictObject({
      templates: z
        .array(z.strictObject({ templateName: z.string(), clusterScope: z.boolean().optional() }))
        .min(1),
      args: z.array(z.strictObject({ name: z.string(), value: z.string() })).optional(),
      dryRun: dryRunMetrics.optional(),
    }),
  })
  .partial()
  .refine(({ after, analysis }) => after !== undefined || analysis, 'needs after, analysis or both');

/** What ends a step. `after` is in milliseconds. */
export type AdvanceRule = z.infer<typeof ruleSchema>;

const rulesSchema = z
  .record(z.string(), ruleSchema)
  .nullable()
  .transform((rules) => new Map(Object.entries(rules ?? {})));

const wavesSchema = z
  .array(z.union([z.string(), z.array(z.string())], 'must be a name or a list of names'))
  .nullable()
  .transform((waves) => (waves ?? []).map((wave) => [wave].flat()));

const progressSchema = z.object({
  step: z.int(),
  /** The furthest step ever asked for. Any earlier one was stepped back to. */
  furthest: z.int(),
  /** Counts changes of step, so that each visit to a step is judged afresh. */
  visit: z.int(),
  reachedAt: time.optional(),
  /** The latest AnalysisRun, which may be an earlier visit's. */
  run: z.string().optional(),
});

export type StepVisit = z.infer<typeof progressSchema>;

export const rulesOf = (application: KubeObject): Parsed<Map<string, AdvanceRule>> =>
  yamlIn(application, applicationAnnotations.advance, rulesSchema);

export const wavesOf = (application: KubeObject): Parsed<string[][]> =>
  yamlIn(application, applicationAnnotations.waves, wavesSchema);

export const progressOf = ({ metadata }: KubeObject): StepVisit | undefined =>
  progressSchema.safeParse(jsonIn(metadata.annotations?.[releaseAnnotations.progress])).data;

function yamlIn<T>({ metadata }: KubeObject, annotation: string, schema: z.ZodType<T>): Parsed<T> {
  const text = metadata.annotations?.[annotation];
  const refuse = (problem: string) => ({ ok: false as const, problem: `${annotation}: ${problem}` });
  if (!text) return parseObject(schema, null);
  if (text.length > MAX_ANNOTATION_LENGTH) return refuse(`longer than ${MAX_ANNOTATION_LENGTH} characters`);
  try {
    const document = parseDocument(text, { prettyErrors: false });
    if (document.errors[0]) throw document.errors[0];
    const parsed = parseObject(schema, document.toJS());
    return parsed.ok ? parsed : refuse(parsed.problem);
  } catch (error) {
    return refuse(`not YAML: ${(error as Error).message}`);
  }
}
