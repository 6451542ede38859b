import { z } from 'zod';
import { freeForm, int32, int64, strings, time } from '../fields.ts';

// The parts that both kinds of rollout share.

export const progressiveStrategy = z
  .strictObject({ assessmentSchedule: z.string(), forcePromote: z.boolean() })
  .partial();

export const rider = z.strictObject({ definition: freeForm, progressive: z.boolean() }).partial();

const riderStatuses = z.array(
  z.object({
    groupVersionKind: z.object({ group: z.string(), version: z.string(), kind: z.string() }),
    name: z.string(),
  }),
);

export const pauseTimes = z
  .object({ lastPauseBeginTime: time, lastPausePhaseChangeTime: time, lastPauseEndTime: time })
  .partial();

export const upgradingStatus = z
  .object({
    assessmentResult: z.string(),
    basicAssessmentStartTime: time,
    basicAssessmentEndTime: time,
    basicAssessmentResult: z.string(),
    trialWindowStartTime: time,
    initializationComplete: z.boolean(),
    forcedSuccess: z.boolean(),
    forcedSuccessReason: z.string(),
    discontinued: z.boolean(),
    failureReasons: strings,
    childStatus: freeForm,
    riders: riderStatuses,
  })
  .partial()
  .extend({ name: z.string() });

const condition = z.object({
  type: z.string(),
  status: z.string(),
  reason: z.string(),
  message: z.string(),
  lastTransitionTime: time,
  observedGeneration: int64.optional(),
});

export const commonStatus = z
  .object({
    phase: z.string(),
    message: z.string(),
    lastFailureTime: time,
    observedGeneration: int64,
    conditions: z.array(condition),
    upgradeInProgress: z.string(),
    nameCount: int32,
    riders: riderStatuses,
  })
  .partial();

export type PauseTimes = z.infer<typeof pauseTimes>;
export type RiderStatuses = z.infer<typeof riderStatuses>;

/** The values of `upgradeInProgress`. */
export const PAUSE_AND_DRAIN = 'PipelinePauseAndDrain';
export const PROGRESSIVE = 'Progressive';
