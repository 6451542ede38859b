import { z } from 'zod';
import { int32, objectMeta } from '../fields.ts';
import { conditions, conditionSchema } from './condition.ts';
import { environmentSchema } from './environment.ts';

const strategyStatus = z
  .object({
    state: z
      .object({
        waitingForInstallation: z.string(),
        waitingForCapacity: z.string(),
        waitingForTraffic: z.string(),
        waitingForCommand: z.string(),
      })
      .partial(),
    conditions: z.array(conditionSchema.extend({ step: int32.optional() })),
  })
  .partial();

export const releaseSchema = z.object({
  metadata: objectMeta,
  spec: z.strictObject({
    targetStep: int32.describe('The step to go to, counted from 0.'),
    environment: environmentSchema,
  }),
  status: z
    .object({
      achievedStep: z.object({ step: int32, name: z.string() }).optional(),
      conditions,
      strategy: strategyStatus.optional(),
    })
    .optional(),
});

export type Release = z.infer<typeof releaseSchema>;
export type ReleaseStatus = NonNullable<Release['status']>;
