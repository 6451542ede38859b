import { z } from 'zod';
import type { TimedCondition } from '../core.ts';
import {
  freeForm,
  int32,
  int64,
  intOrString,
  labelSelector,
  objectMeta,
  stringMap,
  strings,
  time,
} from '../fields.ts';

// What KusionStack's kinds share.

const text = z.string().optional();

export const header = { apiVersion: text, kind: text, metadata: objectMeta };

export const typeRef = z.object({ apiVersion: text, kind: z.string() });
export const workloadName = z.object({ cluster: text, name: z.string() });

export const match = z
  .object({ selector: labelSelector, names: z.array(workloadName) })
  .partial()
  .describe('A selector overrides names. A name with no cluster matches in every cluster.');

export const workloadRef = typeRef.extend({ match });

export const amounts = {
  replicas: intOrString.describe(
    'How many pods are updated once this step is done: a number or a percentage.',
  ),
  replicaSlidingWindow: intOrString.optional().describe('How many may be updating at one time.'),
};

const valueMatch = z.object({ type: text, name: z.string(), value: z.string() });
const httpRule = z
  .object({
    matches: z.array(
      z
        .object({
          path: z.object({ type: text, value: text }),
          headers: z.array(valueMatch),
          queryParams: z.array(valueMatch),
        })
        .partial(),
    ),
    filters: z.array(freeForm).describe("Gateway API's HTTPRoute filters."),
  })
  .partial();
const httpTraffic = httpRule.extend({ weight: int32.optional(), stableTraffic: httpRule.optional() });

/** The members of every step, in a strategy or a run. */
export const step = {
  traffic: z.object({ http: httpTraffic.optional() }).optional(),
  properties: stringMap.optional().describe('Passed to webhooks.'),
};

export const breakpoint = z.boolean().optional().describe('Pause before this batch.');

export const toleration = z
  .object({
    workloadTotalFailureThreshold: intOrString,
    taskFailureThreshold: intOrString,
    initialDelaySeconds: int32,
  })
  .partial()
  .optional()
  .describe('Has no effect.');

export const webhook = z
  .object({
    name: z.string(),
    hookTypes: strings,
    clientConfig: z
      .object({ url: z.string(), caBundle: z.string(), timeoutSeconds: int32, periodSeconds: int32 })
      .partial(),
    failureThreshold: int32,
    failurePolicy: z.string(),
    properties: stringMap,
    provider: z.string(),
  })
  .partial();

export const workloadStatus = z
  .object({
    cluster: z.string(),
    name: z.string(),
    generation: int64,
    observedGeneration: int64,
    stableRevision: z.string(),
    updatedRevision: z.string(),
    replicas: int32,
    availableReplicas: int32,
    updatedReplicas: int32,
    updatedReadyReplicas: int32,
    updatedAvailableReplicas: int32,
  })
  .partial();

/** Typed as we write them. Upstream leaves out an empty reason or message, which reads as a difference. */
export const conditions = z.array(
  z.object({
    type: z.string(),
    status: z.string(),
    reason: text,
    message: text,
    lastUpdateTime: time.optional(),
    lastTransitionTime: time.optional(),
  }),
) as unknown as z.ZodType<TimedCondition[]>;

export type TypeRef = z.infer<typeof typeRef>;
export type WorkloadName = z.infer<typeof workloadName>;
export type Match = z.infer<typeof match>;
export type HttpRule = z.infer<typeof httpRule>;
export type HttpTraffic = z.infer<typeof httpTraffic>;
export type Webhook = z.infer<typeof webhook>;
export type WorkloadStatus = z.infer<typeof workloadStatus>;
