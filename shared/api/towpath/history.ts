import { z } from 'zod';
import { objectMeta, strings, time } from '../fields.ts';

// A stored format: new fields must be optional.

export const HOLD_KINDS = [
  'Blocked',
  'PolicyUnreadable',
  'InvalidPolicy',
  'Frozen',
  'OutsideWindow',
  'AwaitingApproval',
  'GroupStuck',
  'AwaitingGroup',
  'Queued',
] as const;

const hold = z.object({
  kind: z.enum(HOLD_KINDS),
  source: z.string().describe('What it comes from, as in ReleasePolicy shop/sale.'),
  message: z.string().describe('Reads after "The update is".'),
  liftedBy: z.string().describe('Who or what ends it.'),
  until: time.optional().describe('When it ends by itself.'),
});

const transition = z.object({
  id: z.string().describe('Tells it from the others of one attempt.'),
  what: z.enum([
    'started',
    'paused',
    'advanced',
    'held',
    'approved',
    'overridden',
    'analysis-failed',
    'aborted',
    'superseded',
    'promoted',
    'restored',
  ]),
  at: time,
  step: z.string().optional(),
  cause: z.string().optional(),
  actor: z
    .object({ name: z.string(), isProven: z.boolean().describe('Admission has checked the name.') })
    .optional(),
});

const chapter = z.object({
  version: z.string(),
  images: strings,
  changeCause: z.string().optional(),
  transitions: z.array(transition),
  signatures: strings
    .optional()
    .describe('The uids of its Approvals and Overrides, which count for no other.'),
});

const status = z.object({
  versions: z.array(chapter).describe('Oldest first.'),
  stable: z.string().optional().describe('A hash of the stable version.'),
  previous: z.string().optional().describe('A hash of the one that was stable before it.'),
  hold: hold.optional(),
  state: z.enum(['held', 'failed']).optional().describe('Present while it needs a person.'),
  isQueued: z.boolean().optional().describe("It may have a place in a policy's queue."),
});

export const historySchema = z
  .object({ metadata: objectMeta, status })
  .describe('What has happened to each version of one release. Towpath writes it.');

/** Why a release may not go on. Blocks, policies, approvals and groups all give one. */
export type Hold = z.infer<typeof hold>;
/** Something that has happened to a version. */
export type Transition = z.infer<typeof transition>;
export type Chapter = z.infer<typeof chapter>;
export type History = z.infer<typeof status>;
export type ReleaseHistory = z.infer<typeof historySchema>;
