import { managedServices } from '../api/argo/rollout-references.ts';
import { type Rollout, rolloutSchema } from '../api/argo/rollout.ts';
import { parseObject } from '../api/parse.ts';
import { kinds } from '../kube/kinds.ts';
import type { KubeObject, Ref } from '../kube/object.ts';
import { routingOf } from '../traffic/lanes.ts';
import { routers } from '../traffic/routers.ts';

const parsed = new WeakMap<KubeObject, Rollout | undefined>();

/** Undefined if it is invalid. Several watches ask about each version, so it is parsed once. */
export function parsedRollout(object: KubeObject): Rollout | undefined {
  if (!parsed.has(object)) {
    const result = parseObject(rolloutSchema, object);
    parsed.set(object, result.ok ? result.value : undefined);
  }
  return parsed.get(object);
}

/** The Services and router objects that a Rollout reads. A change to any of them wakes it. */
export function trafficReferences(rollout: Rollout): Ref[] {
  const { namespace } = rollout.metadata;
  const routing = routingOf(rollout);
  return [
    ...managedServices(rollout).map(({ name }) => ({ kind: kinds.service, namespace, name })),
    ...(routing ? routers.objects(routing) : []),
  ];
}
