import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { matchesSelector } from '../../../shared/api/selector.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { controllerReference, isControlledBy } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/runtime/controller.ts';
import { patch } from '../../../shared/runtime/writes.ts';
import type { Observed } from '../snapshot.ts';

/** Adopts orphaned ReplicaSets that the selector matches, and lets go of our own that it no longer does. */
export function claimReplicaSets({ rollout, selector, replicaSets }: Observed): Write[] {
  return replicaSets.flatMap((replicaSet) => {
    const { name, labels, ownerReferences = [] } = replicaSet.metadata;
    const matches = matchesSelector(selector, labels);
    if (matches === isControlledBy(replicaSet, rollout)) return [];

    const owners = ownerReferences.filter(({ uid }) => uid !== rollout.metadata.uid);
    if (matches) owners.push(controllerReference(argoKinds.rollout, rollout));
    const reason = `${matches ? 'adopt' : 'release'} ${name}`;
    return patch(kinds.replicaSet, replicaSet, { metadata: { ownerReferences: owners } }, { reason });
  });
}
