import { z } from 'zod';
import type { Definition } from '../definition.ts';
import { objectMeta } from '../fields.ts';
import { shipperKinds } from './kinds.ts';

/** A block here applies to every namespace. */
export const GLOBAL_BLOCKS_NAMESPACE = 'rollout-blocks-global';

/** The blocks that an object may pass, as `namespace/name`, joined by commas with no spaces. */
export const OVERRIDE_ANNOTATION = 'shipper.booking.com/rollout-block.override';

export const rolloutBlockSchema = z.object({
  metadata: objectMeta,
  spec: z.object({ message: z.string(), author: z.object({ type: z.string(), name: z.string() }) }),
  status: z
    .object({
      /** Each is a sorted list of `namespace/name`, joined by commas. */
      overrides: z.object({ application: z.string(), release: z.string() }).partial().optional(),
    })
    .optional(),
});

export type RolloutBlock = z.infer<typeof rolloutBlockSchema>;

export const rolloutBlockDefinition: Definition = {
  kind: shipperKinds.rolloutBlock,
  schema: rolloutBlockSchema,
  shortNames: ['rb'],
  subresources: {},
  columns: [
    { name: 'Message', type: 'string', jsonPath: '.spec.message' },
    { name: 'Author', type: 'string', jsonPath: '.spec.author.name' },
    { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
  ],
};
