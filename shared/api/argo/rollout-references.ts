import { kinds, namespacedKind } from '../../kube/kinds.ts';
import type { Ref } from '../../kube/object.ts';
import type { Rollout } from './rollout.ts';

/** The Services whose selectors a Rollout manages, by the field under `spec.strategy` that names each. */
export function managedServices({ spec }: Rollout): { field: string; name: string }[] {
  const { canary, blueGreen } = spec.strategy ?? {};
  return Object.entries({
    'blueGreen.activeService': blueGreen?.activeService,
    'blueGreen.previewService': blueGreen?.previewService,
    'canary.stableService': canary?.stableService,
    'canary.canaryService': canary?.canaryService,
    'canary.pingPong.pingService': canary?.pingPong?.pingService,
    'canary.pingPong.pongService': canary?.pingPong?.pongService,
  }).flatMap(([field, name]) => (name ? [{ field, name }] : []));
}

export const workloadKinds = [kinds.deployment, kinds.replicaSet, kinds.podTemplate];

/** Absent when there is no `workloadRef`, or when it names something that cannot supply a template. */
export function workloadOf({ metadata, spec }: Rollout): Ref | undefined {
  const { apiVersion = '', kind: kindName = '', name } = spec.workloadRef ?? {};
  const { group } = namespacedKind(apiVersion, kindName);
  const kind = workloadKinds.find((known) => known.group === group && known.kind === kindName);
  return kind && name ? { kind, namespace: metadata.namespace, name } : undefined;
}
