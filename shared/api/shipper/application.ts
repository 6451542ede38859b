import { z } from 'zod';
import { int32, objectMeta, strings } from '../fields.ts';
import { conditions } from './condition.ts';
import { environmentSchema } from './environment.ts';

export const applicationSchema = z.object({
  metadata: objectMeta,
  spec: z.strictObject({
    template: environmentSchema,
    revisionHistoryLimit: int32.optional().describe('How many old Releases stay: 1 to 1000, 20 by default.'),
  }),
  status: z.object({ history: strings.optional(), conditions }).optional(),
});

export type Application = z.infer<typeof applicationSchema>;
