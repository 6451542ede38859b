import { z } from 'zod';
import { labelsAndAnnotations } from '../fields.ts';
import { amounts, breakpoint, header, match, step, toleration, webhook } from './fields.ts';

const share = z.object({ ...amounts, matchTargets: match.optional() });
const targets = z.array(share);
const canary = { ...step, templateMetadataPatch: labelsAndAnnotations.optional() };

export const strategySchema = z
  .object({
    ...header,
    batch: z
      .object({ batches: z.array(share.extend({ ...step, breakpoint })).optional(), toleration })
      .optional(),
    canary: share.omit({ replicaSlidingWindow: true }).extend(canary).optional(),
    batchV2: z.object({ batches: z.array(z.object({ targets, ...step, breakpoint })).optional() }).optional(),
    canaryV2: z.object({ targets, ...canary }).optional(),
    webhooks: z.array(webhook).optional(),
  })
  .describe('The steps of a release: perhaps a canary, then batches.');

export type Strategy = z.infer<typeof strategySchema>;
/** How far a step takes the workloads that it matches. */
export type Share = z.infer<typeof share>;
