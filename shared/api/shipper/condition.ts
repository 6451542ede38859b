import { z } from 'zod';
import { time } from '../fields.ts';

export const conditionSchema = z.object({
  type: z.string(),
  status: z.string(),
  lastTransitionTime: time.optional(),
  reason: z.string().optional(),
  message: z.string().optional(),
});

export const conditions = z.array(conditionSchema).optional();

export type ShipperCondition = z.infer<typeof conditionSchema>;
