import { kinds } from '../../kube/kinds.ts';
import { lookup } from '../../kube/object-set.ts';
import { isControlledBy } from '../../kube/object.ts';
import { liveSplit, missingService } from '../backend-list.ts';
import type { Router, Routing } from '../router.ts';
import { canaryName, keepCompanion, removeCompanions } from './companion.ts';
import { type Ingress, ingressNames, type IngressPath, ingressRef, pathsOf } from './ingress.ts';

export const DEFAULT_PREFIX = 'nginx.ingress.kubernetes.io';
export const CLASS = 'kubernetes.io/ingress.class';
/** ingress-nginx syncs at most every 3.3 s (`--sync-rate-limit`), may reload, and its workers look every 1 s. */
export const NGINX_SETTLE_SECONDS = 10;
/** NGINX takes a smaller or missing total for this one. */
const LEAST_TOTAL = 100;
/** What NGINX reads from a canary Ingress itself. For everything else it goes by the stable one. */
const NOT_INHERITED = [
  'load-balance',
  'upstream-hash-by',
  'upstream-hash-by-subset',
  'upstream-hash-by-subset-size',
];

/** Keeps a canary Ingress beside each stable one. Between updates it stays, at weight 0. */
export const nginx: Router = {
  objects: (routing) => pairsOf(routing).flatMap(({ stable, canary }) => [stable, canary]),

  problem(routing, objects) {
    const field = routing.config.nginx?.stableIngress ? 'nginx.stableIngress' : 'nginx.stableIngresses';
    const each = pairsOf(routing).map((pair) => {
      const stable = lookup<Ingress>(objects, pair.stable);
      const canary = lookup<Ingress>(objects, pair.canary);
      if (!stable) return `${field}: Ingress ${pair.stable.name} does not exist`;
      if (!pathsOf(stable).some(usesService(routing.stableService))) {
        return `${field}: Ingress ${pair.stable.name} has no rule whose backend is ${routing.stableService}`;
      }
      if (canary && !isControlledBy(canary, routing.owner.object)) {
        return `${field}: Ingress ${pair.canary.name} exists and does not belong to this Rollout`;
      }
      return undefined;
    });
    return settingsProblem(routing) ?? each.find(Boolean);
  },

  read: (routing, objects) =>
    liveSplit(
      pairsOf(routing).map(({ canary }) => ({
        canary: weightOf(routing, lookup<Ingress>(objects, canary)),
        experiments: 0,
      })),
    ),

  write: (routing, objects, { canaryWeight }) =>
    pairsOf(routing).flatMap((pair) => {
      const stable = lookup<Ingress>(objects, pair.stable);
      const live = lookup<Ingress>(objects, pair.canary);
      return keepCompanion(routing, live, {
        kind: kinds.ingress,
        name: pair.canary.name,
        wanted: canaryOf(routing, { stable, live }, canaryWeight),
        purpose: `canary weight ${canaryWeight}`,
        reasons: { create: 'CreatingCanaryIngress', update: 'PatchingCanaryIngress' },
      });
    }),

  dismantle: (routing, objects) =>
    removeCompanions(
      routing,
      objects,
      pairsOf(routing).map(({ canary }) => canary),
    ),

  settleSeconds: () => NGINX_SETTLE_SECONDS,
};

function pairsOf({ config, namespace, owner }: Routing) {
  const names = ingressNames(config.nginx?.stableIngress, config.nginx?.stableIngresses);
  const baseOf = (name: string) => `${owner.object.metadata.name}-${name}`;
  return names.map((name) => ({
    stable: ingressRef(namespace, name),
    canary: ingressRef(namespace, canaryName(baseOf(name), names.map(baseOf))),
  }));
}

const prefixOf = ({ config }: Routing) => config.nginx?.annotationPrefix || DEFAULT_PREFIX;

const usesService =
  (name: string | undefined) =>
  ({ backend }: Pick<IngressPath, 'backend'>) =>
    name !== undefined && backend.service?.name === name;

function settingsProblem(routing: Routing): string | undefined {
  const { stableIngress, stableIngresses } = routing.config.nginx ?? {};
  if (pairsOf(routing).length === 0 || (stableIngress && stableIngresses?.length)) {
    return 'nginx: set either stableIngress or stableIngresses';
  }
  if (missingService(routing)) return `nginx: ${missingService(routing)}`;
  if (routing.maxWeight < LEAST_TOTAL) {
    return `maxTrafficWeight: must be at least ${LEAST_TOTAL} with nginx, not ${routing.maxWeight}`;
  }
  const total = annotationsFor(routing, 0)[`${prefixOf(routing)}/canary-weight-total`];
  if (total && Number(total) !== routing.maxWeight) {
    return `nginx: the annotation canary-weight-total is ${total}, so maxTrafficWeight must be too`;
  }
  return undefined;
}

function weightOf(routing: Routing, canary: Ingress | undefined): number {
  const value = (name: string) => canary?.metadata.annotations?.[`${prefixOf(routing)}/${name}`] ?? '';
  const whole = (name: string) => (/^\d+$/.test(value(name)) ? Number(value(name)) : 0);
  // The spellings that Go reads as true.
  const isCanary = /^(1|t|T|true|True|TRUE)$/.test(value('canary'));
  if (!canary || !isCanary || !pathsOf(canary).some(usesService(routing.canaryService))) return 0;
  const total = Math.max(whole('canary-weight-total'), LEAST_TOTAL);
  return (Math.min(whole('canary-weight'), total) * routing.maxWeight) / total;
}

function annotationsFor(routing: Routing, weight: number): Record<string, string | null> {
  const { nginx: settings, maxTrafficWeight } = routing.config;
  const prefix = prefixOf(routing);
  const additional = Object.entries(settings?.additionalIngressAnnotations ?? {}).map(
    ([name, value]) => [name.startsWith(prefix) ? name : `${prefix}/${name}`, value] as const,
  );
  const users = { ...Object.fromEntries(additional), ...settings?.canaryIngressAnnotations };
  const total = `${prefix}/canary-weight-total`;
  return {
    ...users,
    [`${prefix}/canary`]: 'true',
    [`${prefix}/canary-weight`]: String(weight),
    [total]: maxTrafficWeight?.toString() ?? users[total] ?? null,
  };
}

function canaryOf(routing: Routing, { stable, live }: { stable?: Ingress; live?: Ingress }, weight: number) {
  const { stableService, canaryService } = routing;
  const annotations = annotationsFor(routing, weight);
  // With nothing to copy, the canary that exists only has its weight set.
  if (!stable || !canaryService || !pathsOf(stable).some(usesService(stableService)))
    return live && { annotations, spec: live.spec };

  const copied = [CLASS, ...NOT_INHERITED.map((name) => `${prefixOf(routing)}/${name}`)];
  const { defaultBackend: backend = {} } = stable.spec;
  const service = usesService(stableService)({ backend }) && { ...backend.service, name: canaryService };
  const spec = canarySpec(stable, (name) => (name === stableService ? canaryService : undefined));
  return {
    annotations: {
      ...Object.fromEntries(copied.map((key) => [key, stable.metadata.annotations?.[key] ?? null])),
      ...annotations,
    },
    spec: { ...spec, defaultBackend: service ? { service } : undefined },
  };
}

/** The paths that lead to a stable Service, each leading to its canary instead. */
export function canarySpec({ spec }: Ingress, canaryFor: (service: string) => string | undefined) {
  const nameFor = ({ backend }: IngressPath) => backend.service && canaryFor(backend.service.name);
  const toCanary = (path: IngressPath) => ({
    ...path,
    backend: { service: { ...path.backend.service, name: nameFor(path) } },
  });
  const rules = (spec.rules ?? [])
    .filter(({ http }) => http?.paths.some(nameFor))
    .map((rule) => ({ ...rule, http: { paths: rule.http?.paths.filter(nameFor).map(toCanary) } }));
  return { ingressClassName: spec.ingressClassName, tls: spec.tls, rules };
}
