import type { HttpTraffic } from '../../../shared/api/kusionstack/fields.ts';
import { patch } from '../../../shared/plan/writes.ts';
import { type Dialect, reweighted, weightOf } from '../../../shared/traffic/backend-list.ts';
import { GATEWAY_SETTLE_SECONDS } from '../../../shared/traffic/routers/gateway-api/index.ts';
import {
  type BackendRef,
  gatewayKinds,
  type GatewayRoute,
  type GatewayRule,
} from '../../../shared/traffic/routers/gateway-api/objects.ts';
import { type CanaryRouter, describeTraffic, forkName, type Lane, originOf } from './router.ts';

/** While a rule has a canary, all its weights are this many times their own, so a percentage of each is whole. */
const SCALE = 100;
const MAX_WEIGHT = 1_000_000;

interface Backend extends BackendRef {
  group?: string;
  kind?: string;
  filters?: unknown[];
}

/** The name of the Service, if the backend is one in the route's own namespace. */
type ServiceOf = (backend: Backend) => string | undefined;

const serviceIn =
  ({ metadata }: GatewayRoute): ServiceOf =>
  ({ group = '', kind = 'Service', namespace = metadata.namespace, name }) =>
    group === '' && kind === 'Service' && namespace === metadata.namespace ? name : undefined;

const rulesOf = (route: GatewayRoute) => route.spec?.rules ?? [];

export const httpRouter: CanaryRouter = {
  kind: gatewayKinds.http,
  settleSeconds: GATEWAY_SETTLE_SECONDS,
  routesIn: ({ httpRoutes }) => httpRoutes,

  backendsOf: (route: GatewayRoute) =>
    rulesOf(route)
      .flatMap(({ backendRefs = [] }) => backendRefs)
      .flatMap((backend) => serviceIn(route)(backend) ?? []),

  problem(route: GatewayRoute, { forked, http }) {
    const weights = original(route, forked).flatMap(({ backendRefs = [] }) =>
      backendRefs.map(({ weight = 1 }) => weight),
    );
    const isTooHeavy = http?.weight && weights.some((weight) => weight * SCALE > MAX_WEIGHT);
    return isTooHeavy ? `has a weight over ${MAX_WEIGHT / SCALE}, which cannot be split` : undefined;
  },

  write: ({ httpRoutes }, routing) =>
    httpRoutes.flatMap((route) => {
      const [inLanes, toCanary] = [routing.inLanes(route), routing.toCanary(route)];
      const http = toCanary.length > 0 ? routing.http : undefined;
      const rules = laned(original(route, routing.forked), serviceIn(route), { inLanes, toCanary }, http);
      if (isWithin(rules, rulesOf(route))) return [];
      const reason = `have HTTPRoute ${route.metadata.name} ${describeTraffic(http, inLanes)}`;
      return patch(gatewayKinds.http, route, { spec: { rules } }, { reason });
    }),
};

const dialectFor = (service: string, serviceOf: ServiceOf): Dialect<Backend> => ({
  defaultWeight: 1,
  roleOf: (backend) =>
    (['stable', 'canary'] as const).find((lane) => serviceOf(backend) === forkName(service, lane)) ?? 'other',
});

/** The rules as their owner wrote them. */
function original(route: GatewayRoute, forked: string[]): GatewayRule[] {
  const serviceOf = serviceIn(route);
  const originIn = (lane: Lane) => (backend: Backend) => originOf(serviceOf(backend), lane, forked);
  return rulesOf(route).flatMap((rule) => {
    const { backendRefs: backends = [] } = rule;
    const isSplit = backends.some(originIn('canary'));
    if (!backends.some(originIn('stable'))) return isSplit ? [] : [rule];

    const backendRefs = backends.flatMap((backend, index) => {
      if (originIn('canary')(backend)) return [];
      const name = originIn('stable')(backend);
      if (!isSplit) return [{ ...backend, name: name ?? backend.name }];
      // Each canary backend follows the stable one that it was split from.
      const share = name
        ? weightOf(backends.slice(index + 1, index + 2), dialectFor(name, serviceOf), 'canary')
        : 0;
      return [
        {
          ...backend,
          name: name ?? backend.name,
          weight: Math.ceil(((backend.weight ?? 1) + share) / SCALE),
        },
      ];
    });
    return [{ ...rule, backendRefs }];
  });
}

function laned(
  rules: GatewayRule[],
  serviceOf: ServiceOf,
  { inLanes, toCanary }: { inLanes: string[]; toCanary: string[] },
  http: HttpTraffic = {},
): GatewayRule[] {
  const isLaned = (backend: Backend) => inLanes.includes(serviceOf(backend) ?? '');
  const hasCanary = (backend: Backend) => toCanary.includes(serviceOf(backend) ?? '');
  const isAffected = ({ backendRefs = [] }: GatewayRule) => backendRefs.some(hasCanary);
  const into = (lane: Lane, backend: Backend): Backend =>
    isLaned(backend)
      ? { ...backend, name: forkName(backend.name ?? '', hasCanary(backend) ? lane : 'stable') }
      : backend;

  function split(backend: Backend, percent: number): Backend[] {
    const { weight = 1, name = '' } = backend;
    if (!hasCanary(backend)) return [{ ...into('stable', backend), weight: weight * SCALE }];
    const canary = { ...into('canary', backend), filters: withFilters(backend.filters, http) };
    const shares = { canaryWeight: weight * percent, experiments: [], routes: [] };
    return reweighted([into('stable', backend), canary], dialectFor(name, serviceOf), shares, weight * SCALE);
  }

  const { weight } = http;
  const stable = rules.map((rule) => {
    if (!rule.backendRefs?.some(isLaned)) return rule;
    const backendRefs = rule.backendRefs.flatMap((each) =>
      weight && isAffected(rule) ? split(each, weight) : into('stable', each),
    );
    return { ...rule, backendRefs };
  });
  // Having more conditions than its original, each of these outranks it.
  const narrowed = (http.matches?.length ? rules.filter(isAffected) : []).map((rule, index) => ({
    ...rule,
    name: `${index}.canary.rollout.kusionstack.io`,
    matches: narrow(rule, http),
    filters: withFilters(rule.filters, http),
    backendRefs: rule.backendRefs?.map((backend) => into('canary', backend)),
  }));
  return [...stable, ...narrowed];
}

/** A match with a path stands alone. Any other adds its conditions to each of the rule's. */
function narrow(rule: GatewayRule, { matches = [] }: HttpTraffic): object[] {
  const own: { headers?: object[]; queryParams?: object[] }[] = rule.matches?.length ? rule.matches : [{}];
  const both = (first?: object[], second?: object[]) =>
    first && second ? [...first, ...second] : (first ?? second);
  return matches.flatMap((added): object[] =>
    added.path
      ? [added]
      : own.map((match) => ({
          ...match,
          headers: both(match.headers, added.headers),
          queryParams: both(match.queryParams, added.queryParams),
        })),
  );
}

/** Most types of filter may be given only once, so the canary's replaces one of its type. */
function withFilters(own: unknown[] | undefined, { filters = [] }: HttpTraffic): unknown[] | undefined {
  if (filters.length === 0) return own;
  const isReplaced = (filter: unknown) =>
    filters.some(({ type }) => type === (filter as { type?: string }).type);
  return [...(own ?? []).filter((filter) => !isReplaced(filter)), ...filters];
}

/** Whether the server holds these rules: it adds defaults, and under older CRDs it drops a rule's name. */
const isWithin = (rules: GatewayRule[], live: GatewayRule[]): boolean =>
  isPartOf(
    rules.map((rule) => ({ ...rule, name: undefined })),
    live,
  );

function isPartOf(part: unknown, whole: unknown): boolean {
  if (typeof part !== 'object' || part === null) return part === undefined || part === whole;
  if (typeof whole !== 'object' || whole === null) return false;
  if (Array.isArray(part) && part.length !== (whole as unknown[]).length) return false;
  return Object.entries(part).every(([key, value]) =>
    isPartOf(value, (whole as Record<string, unknown>)[key]),
  );
}
