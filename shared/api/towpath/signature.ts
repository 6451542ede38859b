import { z } from 'zod';
import { objectMeta, strings } from '../fields.ts';

const signed = {
  release: z.object({ apiVersion: z.string(), kind: z.string(), name: z.string(), uid: z.string() }),
  version: z.string().describe('As towpath history names it.'),
  by: z
    .object({ name: z.string(), groups: strings })
    .describe("Admission allows only the caller's own name, and groups that the caller is in."),
};

export const approvalSchema = z
  .object({ metadata: objectMeta, spec: z.object({ ...signed, reason: z.string().optional() }) })
  .describe("One person's approval of one version of a release.");

export const overrideSchema = z
  .object({ metadata: objectMeta, spec: z.object({ ...signed, reason: z.string() }) })
  .describe('Lets one version of a release past freezes, windows and caps.');

/** An Approval or an Override. */
export type Signature = z.infer<typeof approvalSchema>;
