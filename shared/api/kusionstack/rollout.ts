import { z } from 'zod';
import { int32, int64, strings, time } from '../fields.ts';
import { conditions, header, workloadRef, workloadStatus } from './fields.ts';

export const rolloutStatusSchema = z
  .object({
    phase: z.string(),
    rolloutID: z.string().describe('The current or last run.'),
    workloadStatuses: z.array(workloadStatus),
    conditions,
    observedGeneration: int64,
    lastUpdateTime: time,
  })
  .partial();

export const rolloutSchema = z
  .object({
    ...header,
    spec: z
      .object({
        workloadRef,
        strategyRef: z.string(),
        triggerPolicy: z.string().describe('Auto, the default, or Manual.'),
        disabled: z.boolean().describe('Start no more runs.'),
        historyLimit: int32.describe('How many earlier runs to keep. The default is 10.'),
        trafficTopologyRefs: strings,
      })
      .partial()
      .optional(),
    status: rolloutStatusSchema.optional(),
  })
  .describe('Starts a RolloutRun when its workloads have a new revision waiting.');

export type Rollout = z.infer<typeof rolloutSchema>;
export type RolloutStatus = z.infer<typeof rolloutStatusSchema>;
