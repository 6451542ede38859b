import { namespacedKind } from '../../kube/kinds.ts';
import { lookup } from '../../kube/object-set.ts';
import { controllerOf, isControlledBy, type Kind, type KubeObject } from '../../kube/object.ts';
import { missingService } from '../backend-list.ts';
import type { Router, Routing } from '../router.ts';
import { canaryName, keepCompanion, removeCompanions } from './companion.ts';

/** By default Emissary 4 serves only `v3alpha1`. */
export const mappingKind: Kind = {
  ...namespacedKind('getambassador.io/v2', 'Mapping'),
  otherVersions: ['v3alpha1'],
};

interface Mapping extends KubeObject {
  spec?: { service?: string; weight?: number };
}

/** `[scheme://]name[.namespace][:port]`, as the scheme and the name. */
const SERVICE_ADDRESS = /^([a-z]+:\/\/)?([^.:/]*)/i;

/** By these kubectl and Argo CD know what they applied, and may prune. */
const TRACKING_LABEL = /^(applyset\.kubernetes\.io\/|argocd\.argoproj\.io\/|app\.kubernetes\.io\/instance$)/;

/** Keeps a weighted copy of each Mapping for as long as the canary has any weight. */
export const ambassador: Router = {
  objects: (routing) => pairsOf(routing).flatMap(({ stable, canary }) => [stable, canary]),

  problem(routing, objects) {
    if (pairsOf(routing).length === 0) return 'ambassador.mappings: name at least one Mapping';
    if (missingService(routing)) return `ambassador: ${missingService(routing)}`;
    const each = pairsOf(routing).map((pair) => {
      const stable = lookup<Mapping>(objects, pair.stable);
      const canary = lookup<Mapping>(objects, pair.canary);
      const { name } = pair.stable;
      if (!stable) return `${name} does not exist`;
      if (stable.spec?.weight) return `${name} must have no weight, but has ${stable.spec.weight}`;
      if (serviceOf(stable) !== routing.stableService) {
        return `${name} must route to ${routing.stableService}, not ${stable.spec?.service ?? 'nothing'}`;
      }
      if (canary && !isOurs(canary, routing)) {
        return `${pair.canary.name} exists and does not belong to this Rollout`;
      }
      return undefined;
    });
    const problem = each.find(Boolean);
    return problem && `ambassador.mappings: Mapping ${problem}`;
  },

  read: (routing, objects) => ({
    canaryWeights: pairsOf(routing).map((pair) => {
      const canary = lookup<Mapping>(objects, pair.canary);
      if (!canary || serviceOf(canary) !== routing.canaryService) return 0;
      // Mappings without a weight share what is left equally.
      return Math.min(canary.spec?.weight ?? 50, 100);
    }),
    experimentWeight: 0,
    hasMatchRoutes: false,
  }),

  write: (routing, objects, { canaryWeight: weight }) =>
    pairsOf(routing).flatMap((pair) => {
      const live = lookup<Mapping>(objects, pair.canary);
      const stable = lookup<Mapping>(objects, pair.stable);
      // Without a sound original, the copy that exists is the best guide.
      const source = stable && serviceOf(stable) === routing.stableService ? stable : live;
      const companion = {
        kind: mappingKind,
        name: pair.canary.name,
        wanted: source && weight > 0 ? copyOf(source, routing, weight) : undefined,
        purpose: `canary weight ${weight}`,
        reasons: { create: 'CanaryMappingWeightUpdate', update: 'CanaryMappingWeightUpdate' },
      };
      return keepCompanion(routing, live, companion, (copy) => isOurs(copy, routing));
    }),

  dismantle: (routing, objects) =>
    removeCompanions(
      routing,
      objects,
      pairsOf(routing).map(({ canary }) => canary),
      (copy: Mapping) => isOurs(copy, routing),
    ),

  // Emissary gathers changes for `AMBASSADOR_RECONFIG_MAX_DELAY`, 1 s, and then compiles all of its configuration.
  settleSeconds: () => 10,
};

/** Argo gives its copy no owner, so one without an owner is known by where it leads. */
const isOurs = (copy: Mapping, routing: Routing): boolean =>
  controllerOf(copy) ? isControlledBy(copy, routing.owner.object) : serviceOf(copy) === routing.canaryService;

/** It has the original's labels, since Emissary may be set to read only Mappings with certain ones. */
function copyOf({ metadata, spec }: Mapping, { canaryService }: Routing, weight: number) {
  const labels = Object.entries(metadata.labels ?? {}).filter(([key]) => !TRACKING_LABEL.test(key));
  const service = canaryService
    ? spec?.service?.replace(SERVICE_ADDRESS, (_, scheme = '') => scheme + canaryService)
    : spec?.service;
  return {
    labels: labels.length > 0 ? Object.fromEntries(labels) : undefined,
    spec: { ...spec, service, weight },
  };
}

const pairsOf = ({ config, namespace }: Routing) =>
  [...new Set(config.ambassador?.mappings)].filter(Boolean).map((name, _, all) => ({
    stable: { kind: mappingKind, namespace, name },
    canary: { kind: mappingKind, namespace, name: canaryName(name, all) },
  }));

const serviceOf = ({ spec }: Mapping) => spec?.service?.match(SERVICE_ADDRESS)?.[2];
