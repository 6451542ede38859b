import { z } from 'zod';
import type { LabelSelector } from '../../../api/core.ts';
import { labelSelector } from '../../../api/fields.ts';
import { parseObject } from '../../../api/parse.ts';
import { EVERY_NAME } from '../../../kube/object-set.ts';
import type { Ref } from '../../../kube/object.ts';
import type { Routing } from '../../router.ts';
import { gatewayKinds } from './objects.ts';

export const GATEWAY_PLUGIN = 'argoproj-labs/gatewayAPI';

const list = z.array(z.strictObject({ name: z.string().min(1), useHeaderRoutes: z.boolean().optional() }));

const schema = z
  .strictObject({
    namespace: z.string(),
    httpRoute: z.string(),
    grpcRoute: z.string(),
    tcpRoute: z.string(),
    tlsRoute: z.string(),
    httpRoutes: list,
    grpcRoutes: list,
    tcpRoutes: list,
    tlsRoutes: list,
    httpRouteSelector: labelSelector,
    grpcRouteSelector: labelSelector,
    tcpRouteSelector: labelSelector,
    tlsRouteSelector: labelSelector,
    disableInProgressLabel: z.boolean(),
    inProgressLabelKey: z.string(),
    inProgressLabelValue: z.string(),
    /** Where old versions of the plugin noted which rules were theirs. We can tell from the rules. */
    configMap: z.string(),
  })
  .partial();

export interface NamedRoute {
  /** The setting that names it. */
  field: string;
  ref: Ref;
  takesHeaderRoutes: boolean;
  /** For one that a selector found: whether its labels still match. */
  selection?: 'matches' | 'matched';
}

export interface GatewaySettings {
  /** Each once, however often it is listed. */
  routes: NamedRoute[];
  /** Each `ref` stands for every route of its kind, since one that stops matching must still be found. */
  selectors: { field: string; ref: Ref; selector: LabelSelector }[];
  /** Marks a route while the canary has weight, so that a GitOps tool can be told to leave it alone. */
  label?: { key: string; value: string };
  /** The first setting that cannot be used. The others still count, so that a release can retreat. */
  problem?: string;
}

const protocols = ['http', 'grpc', 'tcp', 'tls'] as const;

const soundPartOf = (raw: unknown): z.infer<typeof schema> =>
  Object.fromEntries(
    Object.entries(raw ?? {}).filter(([key, value]) => schema.safeParse({ [key]: value }).success),
  );

export function settingsOf(routing: Routing): GatewaySettings {
  const raw = routing.config.plugins?.[GATEWAY_PLUGIN];
  const parsed = parseObject(schema, raw);
  const value = parsed.ok ? parsed.value : soundPartOf(raw);
  const namespace = value.namespace || routing.namespace;

  const routes = protocols.flatMap((protocol) => {
    const single = value[`${protocol}Route`];
    const listed = [
      ...(single ? [{ field: `${protocol}Route`, name: single, useHeaderRoutes: true }] : []),
      ...(value[`${protocol}Routes`] ?? []).map((each, index) => ({
        ...each,
        field: `${protocol}Routes[${index}]`,
      })),
    ];
    return listed
      .filter(({ name }, index) => listed.findIndex((other) => other.name === name) === index)
      .map(({ field, name, useHeaderRoutes = false }) => ({
        field,
        ref: { kind: gatewayKinds[protocol], namespace, name },
        takesHeaderRoutes: useHeaderRoutes && (protocol === 'http' || protocol === 'grpc'),
      }));
  });
  const selectors = protocols.flatMap((protocol) => {
    const field = `${protocol}RouteSelector` as const;
    const selector = value[field];
    return selector
      ? [{ field, selector, ref: { kind: gatewayKinds[protocol], namespace, name: EVERY_NAME } }]
      : [];
  });

  const label = {
    key: value.inProgressLabelKey || 'rollouts.argoproj.io/gatewayapi-canary',
    value: value.inProgressLabelValue || 'in-progress',
  };
  const problem = parsed.ok ? undefined : parsed.problem;
  return { routes, selectors, label: value.disableInProgressLabel ? undefined : label, problem };
}
