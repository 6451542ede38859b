import { z } from 'zod';
import type { SetHeaderRoute } from '../../api/argo/rollout.ts';
import { parseJson } from './alb-claims.ts';
import type { IngressPath, IngressRule } from './ingress.ts';

// The AWS Load Balancer Controller's annotations, and the Ingress paths that use them.

export const DEFAULT_PREFIX = 'alb.ingress.kubernetes.io';
/** A backend with this port name stands for the action of the same name, not for a Service. */
export const USE_ANNOTATION = 'use-annotation';

export const actionKey = (prefix: string, name: string): string => `${prefix}/actions.${name}`;
export const conditionsKey = (prefix: string, name: string): string => `${prefix}/conditions.${name}`;
export const transformsKey = (prefix: string, name: string): string => `${prefix}/transforms.${name}`;

/** The annotations that a header route may have. */
export const routeKeys = (prefix: string, name: string): string[] =>
  [actionKey, conditionsKey, transformsKey].map((keyOf) => keyOf(prefix, name));

/** The name of the action that an annotation belongs to. */
export const nameIn = (key: string): string => key.replace(/^[^/]*\/(actions|conditions|transforms)\./, '');

/** Among the annotations that a Rollout manages, only those of a header route include conditions. */
export const headerRoutesIn = (keys: string[]): string[] =>
  keys.filter((key) => key.includes('/conditions.')).map(nameIn);

export interface Forward {
  /** One given by ARN has no `service`. */
  targets: { service?: string; port?: string; weight: number }[];
  stickySeconds?: number;
}

/** In the spelling and order that Argo uses, so that neither rewrites what the other wrote. */
export const forwardAction = ({ targets, stickySeconds }: Forward): string =>
  JSON.stringify({
    Type: 'forward',
    ForwardConfig: {
      TargetGroups: targets.map(({ service, port, weight }) => ({
        ServiceName: service,
        ServicePort: port,
        Weight: weight,
      })),
      TargetGroupStickinessConfig: stickySeconds && { Enabled: true, DurationSeconds: stickySeconds },
    },
  });

const forwardSchema = z.object({
  type: z.literal('forward'),
  forwardconfig: z.object({
    targetgroups: z.array(
      z.object({
        servicename: z.string().nullish(),
        serviceport: z.union([z.string(), z.number()]).nullish(),
        weight: z.number().nullish(),
      }),
    ),
    targetgroupstickinessconfig: z
      .object({ enabled: z.boolean().nullish(), durationseconds: z.number().nullish() })
      .nullish(),
  }),
});

/** Go matches JSON keys whatever their case, and both spellings are in common use. */
const lowerCaseKeys = (_: string, value: unknown): unknown =>
  typeof value === 'object' && value !== null && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).map(([key, member]) => [key.toLowerCase(), member]))
    : value;

export const parseAnyCase = (json: string | undefined): unknown => parseJson(json, lowerCaseKeys);

/** An action that is absent, malformed or of another type forwards nowhere. */
export function readForward(annotation: string | undefined): Forward {
  const config = forwardSchema.safeParse(parseAnyCase(annotation)).data?.forwardconfig;
  const stickiness = config?.targetgroupstickinessconfig;
  return {
    targets: (config?.targetgroups ?? []).map(({ servicename, serviceport, weight }) => ({
      service: servicename ?? undefined,
      port: serviceport?.toString(),
      weight: weight ?? 1,
    })),
    stickySeconds: (stickiness?.enabled && stickiness.durationseconds) || undefined,
  };
}

/** Every header must match. Several values for one header are alternatives. */
export const headerConditions = ({ match = [] }: SetHeaderRoute): object[] =>
  [...new Set(match.map(({ headerName }) => headerName))].map((httpHeaderName) => ({
    field: 'http-header',
    httpHeaderConfig: {
      httpHeaderName,
      values: match
        .filter((each) => each.headerName === httpHeaderName)
        .map((each) => each.headerValue.exact),
    },
  }));

/** The action that a path stands for, if any. */
export const actionOf = ({ backend: { service } }: IngressPath): string | undefined =>
  service?.port.name === USE_ANNOTATION ? service.name : undefined;

export const mapPaths = (
  rules: IngressRule[],
  change: (paths: IngressPath[]) => IngressPath[],
): IngressRule[] =>
  rules.map((rule) => {
    if (!rule.http) return rule;
    const { http, ...bare } = rule;
    const paths = change(http.paths);
    // The API server refuses an empty list of paths.
    return paths.length > 0 ? { ...bare, http: { paths } } : bare;
  });

export const withoutActions = (rules: IngressRule[], names: string[]): IngressRule[] =>
  mapPaths(rules, (paths) => paths.filter((path) => !names.some((name) => name === actionOf(path))));
