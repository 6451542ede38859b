import { z } from 'zod';
import { int32, int64, labelsAndAnnotations, strings, time } from '../fields.ts';
import {
  amounts,
  breakpoint,
  conditions,
  header,
  step,
  toleration,
  typeRef,
  webhook,
  workloadName,
  workloadStatus,
} from './fields.ts';

const target = workloadName.extend(amounts);
const targets = z.array(target);
const outcome = z.object({ code: z.string(), reason: z.string(), message: z.string() }).partial();

const hookRecord = outcome
  .extend({
    hookType: z.string(),
    name: z.string(),
    state: z.string(),
    failureCount: int32,
    startTime: time,
    finishTime: time,
  })
  .partial();

const stepRecord = z
  .object({
    index: int32,
    state: z.string(),
    startTime: time,
    finishTime: time,
    targets: z.array(workloadStatus),
    webhooks: z.array(hookRecord),
  })
  .partial();

const spec = z
  .object({
    targetType: typeRef,
    batch: z.object({ batches: z.array(z.object({ targets, ...step, breakpoint })).optional(), toleration }),
    canary: z.object({ targets, ...step, podTemplateMetadataPatch: labelsAndAnnotations.optional() }),
    webhooks: z.array(webhook),
    trafficTopologyRefs: strings,
  })
  .partial();

export const runStatusSchema = z
  .object({
    phase: z.string(),
    error: outcome.describe('While this is set, the run waits for retry, skip or cancel.'),
    canaryStatus: stepRecord,
    batchStatus: z.object({
      currentBatchIndex: int32,
      currentBatchState: z.string().optional(),
      records: z.array(stepRecord).optional(),
    }),
    targetStatuses: z.array(workloadStatus),
    conditions,
    observedGeneration: int64,
    lastUpdateTime: time,
  })
  .partial();

export const runSchema = z
  .object({ ...header, spec: spec.optional(), status: runStatusSchema.optional() })
  .describe('One release of some workloads, step by step.');

export type Run = z.infer<typeof runSchema>;
export type RunSpec = z.infer<typeof spec>;
export type RunStatus = z.infer<typeof runStatusSchema>;
export type RunTarget = z.infer<typeof target>;
export type StepRecord = z.infer<typeof stepRecord>;
export type HookRecord = z.infer<typeof hookRecord>;
export type HookOutcome = z.infer<typeof outcome>;

export const HOOK_TYPES = [
  'PreCanaryStepHook',
  'PostCanaryStepHook',
  'PreBatchStepHook',
  'PostBatchStepHook',
] as const;

export const hasEnded = ({ status }: Pick<Run, 'status'>): boolean =>
  status?.phase === 'Succeeded' || status?.phase === 'Canceled';

/** Of every step, with repeats. */
export const targetsOf = ({ canary, batch }: RunSpec = {}): RunTarget[] =>
  [...(canary ? [canary] : []), ...(batch?.batches ?? [])].flatMap((each) => each.targets);
