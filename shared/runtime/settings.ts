import { z } from 'zod';

const namespaceName = z
  .string()
  .regex(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/, 'must be the name of a namespace');

/** Which objects are ours. Watcher, resync and reconcilers obey it alike. */
const scopeSchema = z.strictObject({
  /** Absent means every namespace. */
  namespaces: z.array(namespaceName).min(1).optional(),
  /** Argo's instance id. When absent, only objects without the instance label are ours. */
  instanceId: z
    .string()
    .regex(/^[a-z0-9]([\w.-]{0,61}[a-z0-9])?$/i, 'must be a label value')
    .optional(),
});

const clusterSchema = z.discriminatedUnion('signIn', [
  z.object({
    signIn: z.literal('eks'),
    name: z.string(),
    /** For a cluster in another account, which cannot be described from this one. `ca` is PEM in base64. */
    endpoint: z.object({ url: z.string(), ca: z.string() }).optional(),
  }),
  z.object({ signIn: z.literal('kubeconfig'), path: z.string(), context: z.string().optional() }),
]);

const httpUrl = z.url({ protocol: /^https?$/, error: 'must be an http or https URL', abort: true });
const origin = httpUrl.refine((text) => new URL(text).href === `${new URL(text).origin}/`);

/** Where metric providers may connect. */
export const outboundSchema = z.strictObject({
  /** Each is `host` or `*.suffix`, with an optional `:port`. Absent means anywhere. */
  allow: z
    .array(
      z
        .string()
        .regex(
          /^((\*\.)?[\w-]+(\.[\w-]+)*|\[[\da-f:]+\])(:\d{1,5})?$/i,
          'must be a host or *.suffix, with an optional :port',
        ),
    )
    .optional(),
  /** From an origin that templates name to the URL to use in its place. */
  overrides: z
    .record(origin, httpUrl, {
      error: ({ code }) =>
        code === 'invalid_key' ? 'must be an origin such as http://host:9090' : undefined,
    })
    .optional(),
  /** For Prometheus metrics that give no address. */
  prometheusAddress: httpUrl.optional(),
});

/** How changes in the cluster become keys. */
export const INTAKES = ['watch', 'webhook', 'both'] as const;
export type Intake = (typeof INTAKES)[number];

/** What the construct tells each function, as JSON in one environment variable. */
export const settingsSchema = z.object({
  cluster: clusterSchema,
  scope: scopeSchema.default({}),
  /** Absent means `watch`. */
  intake: z.enum(INTAKES).optional(),
  /** The DynamoDB table. Its only key is the string `id`; its TTL attribute is `ttl`. */
  table: z.string(),
  /** The queue URL of each enabled controller, by controller name. */
  queues: z.record(z.string(), z.string()),
  /** Count an ALB's weights and targets as changed only once AWS reports them so. */
  verifyTargetGroups: z.boolean().optional(),
  /** Work even while Argo's own controller is running, as when the two have different instance ids. */
  ignoreArgoLease: z.boolean().optional(),
  outbound: outboundSchema.optional(),
  /** Where Argo's controller ran: it holds the providers' Secrets, and the Services named by one word. */
  argoNamespace: namespaceName.optional(),
});

export type Settings = z.infer<typeof settingsSchema>;
export type Scope = Settings['scope'];
export type ClusterSettings = Settings['cluster'];
export type EksSettings = Extract<ClusterSettings, { signIn: 'eks' }>;
export type Outbound = z.infer<typeof outboundSchema>;

export const argoNamespaceOf = (settings: Settings): string => settings.argoNamespace ?? 'argo-rollouts';

export const SETTINGS_VARIABLE = 'TOWPATH_SETTINGS';
/** Set on a function that reads load balancers or CloudWatch in another account: the role to do it as. */
export const READER_ROLE_VARIABLE = 'TOWPATH_READER_ROLE';

export function readSettings(env = process.env): Settings {
  const json = env[SETTINGS_VARIABLE];
  if (json === undefined) throw new Error(`${SETTINGS_VARIABLE} is not set`);
  const parsed = settingsSchema.safeParse(JSON.parse(json));
  if (!parsed.success) throw new Error(`${SETTINGS_VARIABLE} is invalid: ${z.prettifyError(parsed.error)}`);
  return parsed.data;
}
