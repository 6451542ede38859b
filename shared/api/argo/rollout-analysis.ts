import { z } from 'zod';
import { int32, labelsAndAnnotations } from '../fields.ts';

export const analysisArguments = z
  .array(
    z.strictObject({
      name: z.string(),
      value: z.string().optional(),
      valueFrom: z
        .strictObject({
          podTemplateHashValue: z.string().describe('Whose hash to pass: Stable or Latest.'),
          fieldRef: z.strictObject({ fieldPath: z.string() }).describe('A field of the Rollout to pass.'),
        })
        .partial()
        .optional(),
    }),
  )
  .describe('Values for the arguments that the templates declare.');

export const dryRunMetrics = z
  .array(z.strictObject({ metricName: z.string() }))
  .describe('Patterns for metrics that are measured but decide nothing.');

/** How a Rollout asks for an AnalysisRun. */
export const rolloutAnalysis = z
  .strictObject({
    templates: z
      .array(z.strictObject({ templateName: z.string(), clusterScope: z.boolean() }).partial())
      .describe('The templates whose metrics make up the run.'),
    args: analysisArguments,
    dryRun: dryRunMetrics,
    measurementRetention: z
      .array(z.strictObject({ metricName: z.string(), limit: int32 }))
      .describe('How many measurements to keep for the metrics that match.'),
    analysisRunMetadata: labelsAndAnnotations.describe('Put on the run.'),
  })
  .partial();

export type RolloutAnalysis = z.infer<typeof rolloutAnalysis>;
