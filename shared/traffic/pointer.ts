import { argoAnnotations, argoLabels } from '../api/argo/names.ts';
import type { PodTemplate, Service } from '../api/core.ts';
import { kinds } from '../kube/kinds.ts';
import type { Kind, KubeObject } from '../kube/object.ts';
import type { Write } from '../plan/controller.ts';
import { eventAbout, patch } from '../plan/writes.ts';
import { targetPortIn } from './ports.ts';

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
  /** Pins it to `hash`, or to no version, and marks it as managed. No write if both hold already. */
  pointAt(hash: string | undefined): Write[];
  /** Whether, the hash aside, it would send requests to pods of this template. */
  selects(template: PodTemplate, options?: { onAnyPort: boolean }): boolean;
}

/** For messages: "at 5d9c instead of 7f6b". */
export function pointerMove(before: string | undefined, after: string | undefined): string {
  return `at ${after ?? 'every version'}${before ? ` instead of ${before}` : ''}`;
}

/** Whether pods of the template have every one of these labels, the hash aside. */
export const hasLabels = ({ metadata }: PodTemplate, labels: Record<string, string> = {}): boolean =>
  Object.entries(labels).every(
    ([key, value]) => key === argoLabels.podHash || metadata?.labels?.[key] === value,
  );

/** A target port that is a name leaves out the pods that have no port of that name. */
function reachesPort({ spec: { ports = [] } }: Service, template: PodTemplate): boolean {
  return ports.length === 0 || ports.some((port) => targetPortIn(template, port) !== undefined);
}

export function servicePointer(service: Service, owner: Owner): Pointer {
  const name = `Service ${service.metadata.name}`;
  const before = service.spec.selector?.[argoLabels.podHash];
  return {
    name,
    hash: before,
    pointAt(hash) {
      const message = `Pointed ${name} ${pointerMove(before, hash)}`;
      const switched = eventAbout(owner.kind, owner.object, { reason: 'SwitchService', message });
      const changes = {
        metadata: { annotations: { [argoAnnotations.managedBy]: owner.object.metadata.name } },
        spec: { selector: { [argoLabels.podHash]: hash ?? null } },
      };
      const events = hash === before ? [] : [switched];
      const reason = `point ${name} at ${hash ?? 'every version'}`;
      return patch(kinds.service, service, changes, { reason, events });
    },
    selects: (template, { onAnyPort } = { onAnyPort: false }) =>
      hasLabels(template, service.spec.selector) && (onAnyPort || reachesPort(service, template)),
  };
}
