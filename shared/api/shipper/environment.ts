import { z } from 'zod';
import { fnv1a } from '../fnv.ts';
import { freeForm, int32, strings } from '../fields.ts';
import { goJson, GoStruct } from '../go-json.ts';

export const MAX_STEPS = 100;

export const percent = int32.min(0).max(100);
export const weight = int32.min(0);

export const chartSchema = z.strictObject({
  name: z.string().min(1),
  version: z.string().describe('A version, or a range that is resolved once for each edit.'),
  repoUrl: z.string(),
});

const stepSchema = z.strictObject({
  name: z.string(),
  capacity: z
    .strictObject({ incumbent: percent, contender: percent })
    .describe("Percentages of the chart's replicas, in each cluster."),
  traffic: z.strictObject({ incumbent: weight, contender: weight }).describe('Relative weights.'),
});

export const environmentSchema = z.strictObject({
  chart: chartSchema,
  values: freeForm.optional(),
  clusterRequirements: z.strictObject({
    regions: z.array(
      z.strictObject({
        name: z.string(),
        replicas: int32.min(0).optional().describe('How many clusters. The default is 1.'),
      }),
    ),
    capabilities: strings.optional(),
  }),
  strategy: z.strictObject({ steps: z.array(stepSchema).min(1).max(MAX_STEPS) }),
});

export type Environment = z.infer<typeof environmentSchema>;
export type Step = z.infer<typeof stepSchema>;

/** Exactly Shipper's value, which is part of a Release's name. */
export function environmentHash({ chart, values, clusterRequirements, strategy }: Environment): string {
  const { regions, capabilities } = clusterRequirements;
  const sides = ({ incumbent, contender }: Step['traffic']) => new GoStruct({ incumbent, contender });
  const environment = new GoStruct({
    chart: new GoStruct({ name: chart.name, version: chart.version, repoUrl: chart.repoUrl }),
    values: values ?? null,
    clusterRequirements: new GoStruct({
      regions: regions.map(({ name, replicas }) => new GoStruct({ name, replicas })),
      capabilities: capabilities?.length ? capabilities : undefined,
    }),
    strategy: {
      steps: strategy.steps.map(
        ({ name, capacity, traffic }) =>
          new GoStruct({ name, capacity: sides(capacity), traffic: sides(traffic) }),
      ),
    },
  });
  return fnv1a(goJson(environment)).toString(16);
}
