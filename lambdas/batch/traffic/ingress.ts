import type { HttpTraffic } from '../../../shared/api/kusionstack/fields.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { create, difference, merged, patch, remove } from '../../../shared/plan/writes.ts';
import { canaryName } from '../../../shared/traffic/routers/companion.ts';
import { type Ingress, type IngressPath, pathsOf } from '../../../shared/traffic/routers/ingress.ts';
import {
  canarySpec,
  CLASS,
  DEFAULT_PREFIX,
  NGINX_SETTLE_SECONDS,
} from '../../../shared/traffic/routers/nginx.ts';
import { belongsTo, canaryLabels } from '../estate.ts';
import { type CanaryRouter, type CanaryRouting, describeTraffic, forkName, originOf } from './router.ts';

type Backend = IngressPath['backend'];

const defaultBackendOf = ({ spec }: Ingress) => (spec as { defaultBackend?: Backend }).defaultBackend;

/** NGINX's way: a second Ingress, whose annotations say which requests it takes from the first. */
export const ingressRouter: CanaryRouter = {
  kind: kinds.ingress,
  settleSeconds: NGINX_SETTLE_SECONDS,
  routesIn: ({ ingresses }) => ingresses,

  backendsOf: (ingress: Ingress) =>
    [defaultBackendOf(ingress), ...pathsOf(ingress).map(({ backend }) => backend)].flatMap(
      (backend) => backend?.service?.name ?? [],
    ),

  problem({ metadata }, { run, http = {} }, { ingresses }) {
    const { matches: [match, ...more] = [], filters = [] } = http;
    const copy = ingresses.find((each) => each.metadata.name === canaryName(metadata.name));
    if (copy && !belongsTo(run, copy))
      return `cannot have a canary: Ingress ${copy.metadata.name} exists already`;
    if (filters.length > 0) return 'cannot apply traffic.http.filters';
    const isOneHeader =
      more.length === 0 && match?.headers?.length === 1 && !match.path && !match.queryParams?.length;
    return match && !isOneHeader
      ? 'cannot apply traffic.http.matches, unless they are just one header'
      : undefined;
  },

  write({ ingresses }, routing) {
    const { run, http } = routing;
    const copies = ingresses.filter((ingress) => belongsTo(run, ingress));
    const originals = ingresses
      .filter((ingress) => !copies.includes(ingress))
      .map((live) => ({ live, inLanes: routing.inLanes(live) }));
    const copied = originals.filter(({ live }) => http && routing.toCanary(live).length > 0);
    const isWanted = ({ metadata }: Ingress) =>
      copied.some(({ live }) => canaryName(live.metadata.name) === metadata.name);
    return [
      ...copies
        .filter((copy) => !isWanted(copy))
        .flatMap((copy) =>
          remove(kinds.ingress, copy, { reason: `delete the canary Ingress ${copy.metadata.name}` }),
        ),
      ...originals.flatMap(({ live, inLanes }) => {
        const reason = `have Ingress ${live.metadata.name} ${describeTraffic(undefined, inLanes)}`;
        return patch(kinds.ingress, live, inStableLane(live, routing), { reason });
      }),
      ...copied.flatMap(({ live }) => keepCopy(merged(live, inStableLane(live, routing)), copies, routing)),
    ];
  },
};

function inStableLane(ingress: Ingress, routing: CanaryRouting): object {
  const inLanes = routing.inLanes(ingress);
  function renamed(backend: Backend | undefined) {
    if (!backend?.service) return backend;
    const origin = originOf(backend.service.name, 'stable', routing.forked) ?? backend.service.name;
    return {
      service: { ...backend.service, name: inLanes.includes(origin) ? forkName(origin, 'stable') : origin },
    };
  }
  const rules = ingress.spec.rules?.map((rule) =>
    rule.http
      ? {
          ...rule,
          http: { paths: rule.http.paths.map((path) => ({ ...path, backend: renamed(path.backend) })) },
        }
      : rule,
  );
  return { spec: { rules, defaultBackend: renamed(defaultBackendOf(ingress)) } };
}

function keepCopy(stable: Ingress, copies: Ingress[], routing: CanaryRouting): Write[] {
  const { run, http = {} } = routing;
  const inLanes = routing.toCanary(stable);
  const canaryFor = (service = '') => {
    const origin = originOf(service, 'stable', inLanes);
    return origin && forkName(origin, 'canary');
  };
  const { service } = defaultBackendOf(stable) ?? {};
  const fallback = canaryFor(service?.name);
  const { rules, ...rest } = canarySpec(stable, canaryFor);
  const spec = {
    ...rest,
    rules: rules.length > 0 ? rules : undefined,
    defaultBackend: fallback && { service: { ...service, name: fallback } },
  };
  const { namespace } = stable.metadata;
  const name = canaryName(stable.metadata.name);
  const annotations = { [CLASS]: stable.metadata.annotations?.[CLASS] ?? null, ...annotationsFor(http) };
  const why = { reason: `have Ingress ${name} ${describeTraffic(http, inLanes)}` };

  const live = copies.find(({ metadata }) => metadata.name === name);
  if (live)
    return patch(kinds.ingress, live, { metadata: { annotations }, spec: difference(live.spec, spec) }, why);
  const metadata = merged({ name, namespace, labels: canaryLabels(run) }, { annotations });
  return create(kinds.ingress, { metadata, spec }, why);
}

function annotationsFor({ weight = 0, matches }: HttpTraffic): Record<string, string | null> {
  const header = matches?.[0]?.headers?.[0];
  const isPattern = header?.type === 'RegularExpression';
  const values = {
    canary: 'true',
    'canary-weight': header ? undefined : String(weight),
    'canary-by-header': header?.name,
    'canary-by-header-value': isPattern ? undefined : header?.value,
    'canary-by-header-pattern': isPattern ? header.value : undefined,
  };
  return Object.fromEntries(
    Object.entries(values).map(([key, value]) => [`${DEFAULT_PREFIX}/${key}`, value ?? null]),
  );
}
