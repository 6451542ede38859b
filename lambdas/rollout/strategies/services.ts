import type { Service } from '../../../shared/api/core.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { lookup } from '../../../shared/kube/object-set.ts';
import { type Pointer, servicePointer } from '../../../shared/traffic/pointer.ts';
import { ownerOf } from '../release.ts';
import type { Observed } from '../snapshot.ts';

export function serviceNamed({ rollout, objects }: Observed, name?: string): Service | undefined {
  if (!name) return undefined;
  return lookup<Service>(objects, { kind: kinds.service, namespace: rollout.metadata.namespace, name });
}

export function pointerNamed(observed: Observed, name?: string): Pointer | undefined {
  const service = serviceNamed(observed, name);
  return service && servicePointer(service, ownerOf(observed));
}
