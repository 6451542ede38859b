import { z } from 'zod';
import { freeForm, int32, int64, labelsAndAnnotations, objectMeta, strings, time } from '../fields.ts';
import { commonStatus, pauseTimes, progressiveStrategy, rider, upgradingStatus } from './status.ts';

const resume = z.strictObject({ fastResume: z.boolean().optional() });

const spec = z.strictObject({
  pipeline: z.strictObject({ metadata: labelsAndAnnotations.optional(), spec: freeForm }),
  strategy: z
    .strictObject({
      progressive: progressiveStrategy,
      ppnd: resume,
      pauseResume: resume,
      recycleStrategy: z.strictObject({ scaleFactor: int32.optional() }),
      // Stored, so that the controller can refuse it by name. So are riders.
      analysis: z.strictObject({ args: z.array(freeForm), templates: z.array(freeForm) }).partial(),
    })
    .partial()
    .optional(),
  riders: z.array(rider.extend({ perVertex: z.boolean().optional() })).optional(),
});

const upgradingPipelineStatus = upgradingStatus.extend({
  interStepBufferServiceName: z.string().optional(),
  /** The whole `scale` of each of the trial's vertices before it was pinned, as JSON, in their order. */
  originalScaleDefinitions: strings.optional(),
  originalScaleMinMax: z.array(freeForm).optional(),
  analysis: z
    .object({ analysisRunName: z.string(), phase: z.string(), startTime: time, endTime: time })
    .partial()
    .optional(),
});

const scaleValues = z.object({
  initial: int64,
  scaleTo: int64,
  /** The vertex's bounds before it was pinned, as JSON. `null` when it had no `scale`. */
  originalScaleMinMax: z.string(),
});

export const pipelineRolloutStatus = commonStatus.extend({
  pauseStatus: pauseTimes.optional(),
  progressiveStatus: z
    .object({
      promotedPipelineStatus: z.object({
        name: z.string(),
        scaleValues: z.record(z.string(), scaleValues).optional(),
        scaleValuesRestoredToOriginal: z.boolean().optional(),
      }),
      upgradingPipelineStatus,
      historicalPodCount: z.record(z.string(), z.int()),
    })
    .partial()
    .optional(),
});

export const pipelineRolloutSchema = z.object({
  apiVersion: z.string().optional(),
  kind: z.string().optional(),
  metadata: objectMeta,
  spec,
  status: pipelineRolloutStatus.optional(),
});

export type PipelineRolloutSpec = z.infer<typeof spec>;
export type PipelineRolloutStatus = z.infer<typeof pipelineRolloutStatus>;
export type UpgradingStatus = z.infer<typeof upgradingPipelineStatus>;
