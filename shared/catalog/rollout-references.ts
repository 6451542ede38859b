import { managedServices } from '../api/argo/rollout-references.ts';
import type { Rollout } from '../api/argo/rollout.ts';
import { kinds } from '../kube/kinds.ts';
import type { Ref } from '../kube/object.ts';
import { routingOf } from '../traffic/lanes.ts';
import { routers } from '../traffic/routers.ts';

/** The Services and router objects that a Rollout reads. A change to any of them wakes it. */
export function trafficReferences(rollout: Rollout): Ref[] {
  const { namespace } = rollout.metadata;
  const routing = routingOf(rollout);
  return [
    ...managedServices(rollout).map(({ name }) => ({ kind: kinds.service, namespace, name })),
    ...(routing ? routers.objects(routing) : []),
  ];
}
