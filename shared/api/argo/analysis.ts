import { z } from 'zod';
import { int32, objectMeta } from '../fields.ts';
import { analysisRunStatus } from './analysis-status.ts';
import { metricSchema } from './metric.ts';
import { rolloutAnalysis } from './rollout-analysis.ts';

export type { AnalysisPhase, AnalysisRunStatus, Measurement, MetricResult } from './analysis-status.ts';
export type { MetricProvider } from './metric-providers.ts';
export type { Metric } from './metric.ts';

export const argumentSchema = z.strictObject({
  name: z.string(),
  value: z.string().optional(),
  valueFrom: z
    .strictObject({
      secretKeyRef: z
        .strictObject({ name: z.string(), key: z.string() })
        .describe("Read from the run's namespace for each measurement."),
      fieldRef: z.strictObject({ fieldPath: z.string() }).describe('Only a Rollout can resolve this.'),
    })
    .partial()
    .optional(),
});

const { templates, dryRun, measurementRetention } = rolloutAnalysis.shape;
const metrics = z.array(metricSchema).describe('What to measure. They run side by side.');
const args = z.array(argumentSchema).optional().describe('Values that metrics use as {{args.name}}.');
const header = { apiVersion: z.string().optional(), kind: z.string().optional(), metadata: objectMeta };

/** Serves ClusterAnalysisTemplate too. */
export const analysisTemplateSchema = z
  .object({
    ...header,
    spec: z.strictObject({ metrics: metrics.optional(), args, templates, dryRun, measurementRetention }),
  })
  .describe('Says how to judge a release. Rollouts and Experiments make AnalysisRuns from it.');

export const analysisRunSchema = z
  .object({
    ...header,
    spec: z.strictObject({
      metrics,
      args,
      dryRun,
      measurementRetention,
      terminate: z.boolean().optional().describe('Set this to end the run early.'),
      ttlStrategy: z
        .strictObject({
          secondsAfterCompletion: int32,
          secondsAfterSuccess: int32,
          secondsAfterFailure: int32,
        })
        .partial()
        .optional()
        .describe('When to delete the run once it has ended.'),
    }),
    status: analysisRunStatus.optional(),
  })
  .describe('Measures its metrics until they give a verdict.');

export type Argument = z.infer<typeof argumentSchema>;
export type AnalysisTemplate = z.infer<typeof analysisTemplateSchema>;
export type AnalysisRun = z.infer<typeof analysisRunSchema>;
export type AnalysisRunSpec = AnalysisRun['spec'];
