import { namespacedKind } from '../../kube/kinds.ts';
import { lookup, type ObjectSet } from '../../kube/object-set.ts';
import type { KubeObject, Ref } from '../../kube/object.ts';
import { patch } from '../../plan/writes.ts';
import {
  AT_REST,
  type Dialect,
  liveSplit,
  missingService,
  missingSide,
  reweighted,
  roleByService,
  sharesOf,
} from '../backend-list.ts';
import type { Router, Routing } from '../router.ts';
import { weightChange } from '../weight-change.ts';

/** Traefik 3 reads the first group, versions before 2.10 the second, and those between read both. */
export const traefikServiceKinds = ['traefik.io', 'traefik.containo.us'].map((group) =>
  namespacedKind(`${group}/v1alpha1`, 'TraefikService'),
);

interface Backend {
  name?: string;
  namespace?: string;
  weight?: number;
}

interface TraefikService extends KubeObject {
  spec?: { weighted?: { services?: Backend[] } };
}

const dialectOf = (routing: Routing): Dialect<Backend> => ({
  defaultWeight: 1,
  roleOf: ({ name, namespace }) =>
    (namespace || routing.namespace) === routing.namespace ? roleByService(name, routing) : 'other',
});

function refsOf({ config, namespace }: Routing): Ref[] {
  const name = config.traefik?.weightedTraefikServiceName;
  return name ? traefikServiceKinds.map((kind) => ({ kind, namespace, name })) : [];
}

const existing = (routing: Routing, objects: ObjectSet) =>
  refsOf(routing).flatMap((ref) => {
    const object = lookup<TraefikService>(objects, ref);
    const services = object?.spec?.weighted?.services ?? [];
    return object ? [{ ref, object, services, missing: missingSide(services, dialectOf(routing)) }] : [];
  });

/** An upgrade of Traefik may leave a stale namesake in the old group, which must not block the live one. */
const usable = (routing: Routing, objects: ObjectSet) =>
  existing(routing, objects).filter(({ missing }) => !missing);

export const traefik: Router = {
  objects: refsOf,

  problem(routing, objects) {
    const missing = missingService(routing);
    if (missing) return `traefik: ${missing}`;
    if (usable(routing, objects).length > 0) return undefined;
    const side = existing(routing, objects)[0]?.missing;
    const fault = side
      ? `does not list Service ${routing[`${side}Service`]} in spec.weighted.services`
      : 'does not exist';
    const name = routing.config.traefik?.weightedTraefikServiceName;
    return `traefik.weightedTraefikServiceName: TraefikService ${name} ${fault}`;
  },

  read(routing, objects) {
    const live = usable(routing, objects).length > 0 ? usable(routing, objects) : existing(routing, objects);
    return liveSplit(live.map(({ services }) => sharesOf(services, dialectOf(routing), routing.maxWeight)));
  },

  write: (routing, objects, split) =>
    usable(routing, objects).flatMap(({ ref, object, services }) => {
      const weighted = { services: reweighted(services, dialectOf(routing), split, routing.maxWeight) };
      return patch(ref.kind, object, { spec: { weighted } }, weightChange(routing, ref, split.canaryWeight));
    }),

  dismantle: (routing, objects) => traefik.write(routing, objects, AT_REST),

  // `providersThrottleDuration` is 2 s, and a change may just miss one reload.
  settleSeconds: () => 5,
};
