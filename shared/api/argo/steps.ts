import { z } from 'zod';
import { freeForm, int32, intOrString, labelsAndAnnotations, labelSelector } from '../fields.ts';
import { analysisArguments, dryRunMetrics, rolloutAnalysis } from './rollout-analysis.ts';

const stringMatch = z.strictObject({ exact: z.string(), prefix: z.string(), regex: z.string() }).partial();

const setHeaderRoute = z
  .strictObject({
    name: z.string().describe('One of trafficRouting.managedRoutes.'),
    match: z
      .array(z.strictObject({ headerName: z.string(), headerValue: stringMatch }))
      .describe('Leave out to remove the route.'),
  })
  .partial();

const setMirrorRoute = z.strictObject({
  name: z.string().describe('One of trafficRouting.managedRoutes.'),
  match: z
    .array(
      z
        .strictObject({ method: stringMatch, path: stringMatch, headers: z.record(z.string(), stringMatch) })
        .partial(),
    )
    .optional()
    .describe('Leave out to remove the route.'),
  percentage: int32.optional().describe('The share of matching requests to copy.'),
});

const experimentTemplate = z.strictObject({
  name: z.string(),
  specRef: z.string().describe('The version to run: stable or canary.'),
  replicas: int32.optional(),
  metadata: labelsAndAnnotations.optional().describe('Put on its pods.'),
  selector: labelSelector.optional(),
  weight: int32.optional().describe('The share of traffic for its pods.'),
  service: z.strictObject({ name: z.string().optional() }).optional().describe('Asks for a Service.'),
});

const experimentAnalysis = z.strictObject({
  name: z.string(),
  templateName: z.string(),
  clusterScope: z.boolean().optional(),
  args: analysisArguments.optional(),
  requiredForCompletion: z.boolean().optional().describe('The experiment waits for this verdict.'),
});

const experiment = z.strictObject({
  templates: z.array(experimentTemplate),
  duration: z.string().optional().describe('How long to run, such as 30m.'),
  analyses: z.array(experimentAnalysis).optional(),
  dryRun: dryRunMetrics.optional(),
  analysisRunMetadata: labelsAndAnnotations.optional().describe('Put on its runs.'),
  scaleDownDelaySeconds: int32.optional().describe('How long its pods outlive it.'),
});

export const canaryStep = z
  .strictObject({
    setWeight: int32.describe("Sets the canary's share of traffic, or of pods when there is no router."),
    pause: z
      .strictObject({ duration: intOrString.optional().describe('Seconds, or a duration such as 10m.') })
      .describe('Waits for the duration, or with none until promoted.'),
    experiment: experiment.describe('Runs versions side by side and waits for the outcome.'),
    analysis: rolloutAnalysis.describe('Runs an analysis and waits for its verdict.'),
    setCanaryScale: z
      .strictObject({ weight: int32, replicas: int32, matchTrafficWeight: z.boolean() })
      .partial()
      .describe('Sizes the canary apart from its share of traffic.'),
    setHeaderRoute: setHeaderRoute.describe('Sends requests with these headers to the canary.'),
    setMirrorRoute: setMirrorRoute.describe('Copies matching requests to the canary.'),
    plugin: z
      .strictObject({ name: z.string(), config: freeForm.optional() })
      .describe('Runs the named step plugin.'),
  })
  .partial();

export type CanaryStep = z.infer<typeof canaryStep>;
export type SetHeaderRoute = z.infer<typeof setHeaderRoute>;
export type SetMirrorRoute = z.infer<typeof setMirrorRoute>;
