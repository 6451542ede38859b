import { IANAZone } from 'luxon';
import { z } from 'zod';
import type { KubeObject } from '../../kube/object.ts';
import { int32, labelSelector, objectMeta, time } from '../fields.ts';

/** The server keeps a misspelt field, so that the policy is found to be invalid and holds what it selects. */
const keeping = <T extends z.ZodType>(schema: T): T =>
  schema.meta({ 'x-kubernetes-preserve-unknown-fields': true });

export const WEEKDAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'] as const;
const MAX_RULES = 50;

const selector = keeping(
  labelSelector.refine(
    ({ matchExpressions = [] }) =>
      matchExpressions.every(
        ({ operator, values = [] }) => values.length > 0 === ['In', 'NotIn'].includes(operator),
      ),
    'In and NotIn need values, and the other operators take none',
  ),
);

const clock = z.string().regex(/^(([01]\d|2[0-3]):[0-5]\d|24:00)$/, 'must be a time of day such as 09:00');
const groups = z.array(z.string().min(1)).min(1);

const freeze = z
  .strictObject({
    from: time.describe('Absent means at once.'),
    until: time.describe('Absent means until the policy is deleted.'),
    reason: z.string(),
  })
  .partial()
  .refine(
    ({ from, until }) => !from || !until || Date.parse(from) < Date.parse(until),
    'from must be before until',
  );

const window = z
  .strictObject({
    days: z
      .array(z.enum(WEEKDAYS))
      .min(1)
      .optional()
      .describe('The days on which it opens. Absent means all.'),
    from: clock,
    to: clock.describe('A time before from is on the next day.'),
    timeZone: z
      .string()
      .refine((name) => IANAZone.isValidZone(name), 'must be an IANA zone such as Europe/London'),
  })
  .refine(
    ({ from, to }) => from !== to && from !== '24:00',
    'must have a length. A whole day is 00:00 to 24:00',
  );

const approvalRule = z.strictObject({
  count: int32.min(1).max(20).describe('How many people must approve.'),
  groups: groups.describe('Each must be in one of these.'),
  beyondPercent: int32
    .min(0)
    .max(99)
    .optional()
    .describe('The share that needs no approval. Absent means 0.'),
});

const rules = {
  freeze: keeping(freeze),
  windows: z.array(keeping(window)).min(1).max(MAX_RULES).describe('Releases go on only while one is open.'),
  maxConcurrent: int32.min(1).describe('How many of the selected releases may be under way at once.'),
  approvals: z.array(keeping(approvalRule)).min(1).max(MAX_RULES),
};

const common = {
  selector: selector.describe("Of the releases' labels. Absent means every release."),
  ...rules,
  overrides: keeping(
    z
      .strictObject({
        groups: z
          .array(z.string().min(1))
          .describe('Whose Overrides count. Absent means anybody who may create one.'),
        skipApprovals: z.boolean().describe('An Override also stands in for approvals.'),
      })
      .partial(),
  ),
};

const hasRule = (spec: object) => Object.keys(rules).some((name) => name in spec);
const NO_RULE = `needs at least one of ${Object.keys(rules).join(', ')}`;

export const selectorsSchema = z.object({ selector, namespaceSelector: selector }).partial();
export const policySpecSchema = keeping(z.strictObject(common).partial().refine(hasRule, NO_RULE));
export const clusterPolicySpecSchema = keeping(
  z
    .strictObject({ ...common, namespaceSelector: selector.describe('Absent means every namespace.') })
    .partial()
    .refine(hasRule, NO_RULE),
);

const place = z.object({
  uid: z.string().describe("The release's."),
  key: z.object({ controller: z.string(), kind: z.string(), namespace: z.string(), name: z.string() }),
  instanceId: z.string().optional(),
  team: z.string().optional().describe('Releases that wait for each other count as one.'),
});

const status = z.object({
  queue: z.array(place).optional().describe('In order of arrival. The first maxConcurrent are under way.'),
});

export const policySchema = z
  .object({ metadata: objectMeta, spec: policySpecSchema, status: status.optional() })
  .describe('When, how many at once and on whose word the releases of a namespace may go on.');

export const clusterPolicySchema = z
  .object({ metadata: objectMeta, spec: clusterPolicySpecSchema, status: status.optional() })
  .describe('A ReleasePolicy for many namespaces.');

export type PolicySpec = z.infer<typeof clusterPolicySpecSchema>;
export type ReleaseWindow = z.infer<typeof window>;
export type QueuePlace = z.infer<typeof place>;

/** As stored, so its spec may be invalid. */
export interface StoredPolicy extends KubeObject {
  status?: z.infer<typeof status>;
}
