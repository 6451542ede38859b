import type { Service } from '../../../api/core.ts';
import { kinds } from '../../../kube/kinds.ts';
import { lookup, type ObjectSet } from '../../../kube/object-set.ts';
import type { Ref } from '../../../kube/object.ts';
import type { Routing } from '../../router.ts';
import type { BackendRef } from './objects.ts';

interface WithTemplate {
  template?: { spec?: { containers?: { ports?: { name?: string; containerPort?: number }[] }[] } };
}

export const canaryServiceRef = ({ namespace, canaryService = '' }: Routing): Ref => ({
  kind: kinds.service,
  namespace,
  name: canaryService,
});

/** An experiment's Service exposes the container's own ports, so follow the canary's backend to one of those. */
export function experimentPort(canary: BackendRef, routing: Routing, objects: ObjectSet): number | undefined {
  const ports = lookup<Service>(objects, canaryServiceRef(routing))?.spec.ports;
  const target = ports?.find(({ port }) => port === canary.port)?.targetPort ?? canary.port;
  if (typeof target !== 'string') return target;
  const containers =
    (routing.owner.object.spec as WithTemplate | undefined)?.template?.spec?.containers ?? [];
  return containers.flatMap((container) => container.ports ?? []).find(({ name }) => name === target)
    ?.containerPort;
}
