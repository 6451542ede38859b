import { isDeepStrictEqual } from 'node:util';
import { quantityValue } from '../../api/quantity.ts';
import { namespacedKind } from '../../kube/kinds.ts';
import { lookup, type ObjectSet } from '../../kube/object-set.ts';
import {
  controllerReference,
  isControlledBy,
  type Kind,
  type KubeObject,
  type Ref,
} from '../../kube/object.ts';
import { create, patch } from '../../plan/writes.ts';
import {
  type Dialect,
  liveSplit,
  missingService,
  roleByService,
  servedExperiments,
  sharesOf,
} from '../backend-list.ts';
import { lacksExperimentPort, ownTemplate, portsOfService, serviceRefs } from '../experiment-port.ts';
import { containerPorts } from '../ports.ts';
import type { Router, Routing } from '../router.ts';
import { weightChange } from '../weight-change.ts';
import { removeCompanions } from './companion.ts';

/** For a mesh that reads only one of the versions that are served. Stored in clusters: never rename it. */
const VERSION_ANNOTATION = 'towpath.dev/smi-version';
const versions = ['v1alpha1', 'v1alpha2', 'v1alpha3', 'v1alpha4'];

export const trafficSplitKind = (version: string) =>
  namespacedKind(`split.smi-spec.io/${version}`, 'TrafficSplit');
export const anyTrafficSplit: Kind = { ...trafficSplitKind('v1alpha1'), otherVersions: versions.slice(1) };

interface TrafficSplit extends KubeObject {
  /** In `v1alpha1` a weight is a quantity, such as "20" or "500m". */
  spec?: { service?: string; backends?: { service?: string; weight?: number | string }[] };
}

interface Backend {
  service?: string;
  weight: number;
}

const versionOf = ({ owner }: Routing) => owner.object.metadata.annotations?.[VERSION_ANNOTATION];

function refOf(routing: Routing): Ref {
  const chosen = versions.find((version) => version === versionOf(routing));
  return {
    kind: chosen ? trafficSplitKind(chosen) : anyTrafficSplit,
    namespace: routing.namespace,
    name: routing.config.smi?.trafficSplitName || routing.owner.object.metadata.name,
  };
}

const backendsOf = (object?: TrafficSplit): Backend[] =>
  (object?.spec?.backends ?? []).map(({ service, weight }) => ({
    service,
    weight: Number(quantityValue(weight)) || 0,
  }));

/** When the whole object is ours, any backend but the two is an experiment's. */
const dialectOf = (routing: Routing, isOurs: boolean): Dialect<Backend> => ({
  defaultWeight: 0,
  roleOf: ({ service = '' }) => roleByService(service, routing, isOurs ? [service] : []),
});

const rootOf = ({ config, stableService }: Routing) => config.smi?.rootService || stableService;

/** A TrafficSplit names no ports. A backend gets requests only on those that it shares with the root Service. */
function portProblem(routing: Routing, objects: ObjectSet): string | undefined {
  const ports = portsOfService(routing, objects, rootOf(routing)).map(({ port }) => port);
  const isShared = () => containerPorts(ownTemplate(routing)).some((port) => ports.includes(port));
  if (ports.length === 0 || !lacksExperimentPort(routing, isShared)) return undefined;
  return `smi: an experiment's Service has the containers' ports, so Service ${rootOf(routing)} needs one of those numbers as a port, but has ${ports.join(', ')}`;
}

export const smi: Router = {
  objects: (routing) => [refOf(routing), ...serviceRefs(routing, rootOf(routing))],

  problem(routing, objects) {
    const missing = missingService(routing);
    if (missing) return `smi: ${missing}`;
    const version = versionOf(routing);
    if (version !== undefined && !versions.includes(version)) {
      const seen = JSON.stringify(version);
      return `smi: the annotation ${VERSION_ANNOTATION} is ${seen}, but must be one of ${versions.join(', ')}`;
    }
    const object = lookup(objects, refOf(routing));
    if (!object || isControlledBy(object, routing.owner.object)) return portProblem(routing, objects);
    return `smi.trafficSplitName: TrafficSplit ${object.metadata.name} exists and is not owned by this Rollout`;
  },

  read(routing, objects) {
    const object = lookup<TrafficSplit>(objects, refOf(routing));
    const dialect = dialectOf(routing, !!object && isControlledBy(object, routing.owner.object));
    return liveSplit([sharesOf(backendsOf(object), dialect, routing.maxWeight)]);
  },

  write(routing, objects, split) {
    const { canaryWeight } = split;
    const experiments = servedExperiments(split);
    const { owner, stableService, canaryService, maxWeight } = routing;
    const rest = experiments.reduce((left, { weight }) => left - weight, maxWeight - canaryWeight);
    const spec = {
      service: rootOf(routing),
      backends: [
        { service: canaryService, weight: canaryWeight },
        ...experiments.map(({ service, weight }) => ({ service, weight })),
        { service: stableService, weight: Math.max(0, rest) },
      ],
    };
    const ref = refOf(routing);
    const why = weightChange(routing, ref, canaryWeight);
    const object = lookup<TrafficSplit>(objects, ref);
    if (missingService(routing) ?? (object && !isControlledBy(object, owner.object))) return [];
    if (!object) {
      const ownerReferences = [controllerReference(owner.kind, owner.object)];
      return create(
        ref.kind,
        { metadata: { name: ref.name, namespace: ref.namespace, ownerReferences }, spec },
        why,
      );
    }
    const backends = isDeepStrictEqual(backendsOf(object), spec.backends) ? undefined : spec.backends;
    return patch(ref.kind, object, { spec: { ...spec, backends } }, why);
  },

  dismantle: (routing, objects) => removeCompanions(routing, objects, [refOf(routing)]),

  // The specification promises no time, so this is Istio's.
  settleSeconds: () => 10,
};
