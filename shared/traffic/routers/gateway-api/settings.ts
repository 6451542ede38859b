import { z } from 'zod';
import { type Parsed, parseObject } from '../../../api/parse.ts';
import type { Ref } from '../../../kube/object.ts';
import type { Routing } from '../../router.ts';
import { gatewayKinds } from './objects.ts';

export const GATEWAY_PLUGIN = 'argoproj-labs/gatewayAPI';

const list = z.array(z.strictObject({ name: z.string().min(1), useHeaderRoutes: z.boolean().optional() }));
const selector = z.never({ error: 'selectors are not supported, so list the routes by name' });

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
    httpRouteSelector: selector,
    grpcRouteSelector: selector,
    tcpRouteSelector: selector,
    tlsRouteSelector: selector,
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
}

export interface Settings {
  /** Each once, however often it is listed. */
  routes: NamedRoute[];
  /** Marks a route while the canary has weight, so that a GitOps tool can be told to leave it alone. */
  label?: { key: string; value: string };
}

export function settingsOf(routing: Routing): Parsed<Settings> {
  const parsed = parseObject(schema, routing.config.plugins?.[GATEWAY_PLUGIN]);
  if (!parsed.ok) return parsed;
  const { value } = parsed;
  const namespace = value.namespace || routing.namespace;

  const routes = (['http', 'grpc', 'tcp', 'tls'] as const).flatMap((protocol) => {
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
  if (routes.length === 0) return { ok: false, problem: 'names no route' };

  const label = {
    key: value.inProgressLabelKey || 'rollouts.argoproj.io/gatewayapi-canary',
    value: value.inProgressLabelValue || 'in-progress',
  };
  return { ok: true, value: { routes, label: value.disableInProgressLabel ? undefined : label } };
}
