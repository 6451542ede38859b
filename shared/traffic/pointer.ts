import { argoAnnotations, argoLabels } from '../api/argo/names.ts';
import type { Service } from '../api/core.ts';
import { kinds } from '../kube/kinds.ts';
import type { Kind, KubeObject } from '../kube/object.ts';
import type { Write } from '../runtime/controller.ts';
import { eventAbout, patch } from '../runtime/writes.ts';

/** The object on whose behalf traffic is managed. It owns what is created, and receives the Events. */
export interface Owner {
  kind: Kind;
  object: KubeObject;
}

/** Something that picks one version's pods by their hash: a Service's selector, or an Istio subset. */
export interface Pointer {
  /** For messages: "Service web-canary". */
  name: string;
  /** Absent until it is first pinned. It then picks the pods of every version. */
  hash?: string;
  /** Pins it to `hash` and marks it as managed. No write if both hold already. */
  pointAt(hash: string): Write[];
}

export function servicePointer(service: Service, owner: Owner): Pointer {
  const name = `Service ${service.metadata.name}`;
  const before = service.spec.selector?.[argoLabels.podHash];
  return {
    name,
    hash: before,
    pointAt(hash) {
      const message = `Pointed ${name} at ${hash}${before ? ` instead of ${before}` : ''}`;
      const switched = eventAbout(owner.kind, owner.object, { reason: 'SwitchService', message });
      const changes = {
        metadata: { annotations: { [argoAnnotations.managedBy]: owner.object.metadata.name } },
        spec: { selector: { [argoLabels.podHash]: hash } },
      };
      const events = hash === before ? [] : [switched];
      return patch(kinds.service, service, changes, { reason: `point ${name} at ${hash}`, events });
    },
  };
}
