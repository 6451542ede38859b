import { z } from 'zod';
import { freeForm, labelsAndAnnotations, objectMeta } from '../fields.ts';
import { commonStatus, pauseTimes, progressiveStrategy, rider, upgradingStatus } from './status.ts';

const spec = z.strictObject({
  interStepBufferService: z.strictObject({ metadata: labelsAndAnnotations.optional(), spec: freeForm }),
  strategy: z.strictObject({ progressive: progressiveStrategy.optional() }).optional(),
  riders: z.array(rider).optional(),
});

export const serviceRolloutStatus = commonStatus.extend({
  pauseRequestStatus: pauseTimes.optional(),
  progressiveStatus: z
    .object({
      promotedISBServiceStatus: z.object({ name: z.string() }),
      upgradingISBServiceStatus: upgradingStatus,
    })
    .partial()
    .optional(),
});

export const serviceRolloutSchema = z.object({
  apiVersion: z.string().optional(),
  kind: z.string().optional(),
  metadata: objectMeta,
  spec,
  status: serviceRolloutStatus.optional(),
});

export type ServiceRolloutSpec = z.infer<typeof spec>;
export type ServiceRolloutStatus = z.infer<typeof serviceRolloutStatus>;
