import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { argoLabels } from '../../../shared/api/argo/names.ts';
import type { ReplicaSet } from '../../../shared/api/core.ts';
import { matchesSelector } from '../../../shared/api/selector.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { controllerReference, isControlledBy } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { patch } from '../../../shared/plan/writes.ts';
import type { Observed } from '../snapshot.ts';
import { hashOf } from '../version.ts';

/**
 * Adopts orphaned ReplicaSets that the selector matches, and lets go of one whose labels somebody has changed. The
 * stable one is never let go, nor any that a change of selector has left behind: those are labelled to match again.
 */
export function claimReplicaSets(observed: Observed): Write[] {
  const { rollout, selector, replicaSets } = observed;
  const isStable = (replicaSet: ReplicaSet) => hashOf(replicaSet) === rollout.status?.stableRS;
  // The others are looked for only while the stable one is out of sight, so it goes last.
  const inOrder = replicaSets.toSorted((a, b) => Number(isStable(a)) - Number(isStable(b)));
  return inOrder.flatMap((replicaSet) => {
    const { name, labels, ownerReferences = [] } = replicaSet.metadata;
    const matches = matchesSelector(selector, labels);
    if (matches === isControlledBy(replicaSet, rollout)) return [];
    const isLeftBehind = !matchesSelector(selector, replicaSet.spec.template.metadata?.labels);
    if (!matches && (isLeftBehind || isStable(replicaSet))) return relabel(observed, replicaSet);

    const owners = ownerReferences.filter(({ uid }) => uid !== rollout.metadata.uid);
    if (matches) owners.push(controllerReference(argoKinds.rollout, rollout));
    const reason = `${matches ? 'adopt' : 'release'} ${name}`;
    return patch(kinds.replicaSet, replicaSet, { metadata: { ownerReferences: owners } }, { reason });
  });
}

/** Only the ReplicaSet's own labels change. Its selector and its pods stay as they are. */
function relabel({ selector, template }: Observed, replicaSet: ReplicaSet): Write[] {
  const keys = [
    ...Object.keys(selector.matchLabels ?? {}),
    ...(selector.matchExpressions ?? []).map(({ key }) => key),
  ];
  const labels = Object.fromEntries(
    keys
      .filter((key) => key !== argoLabels.podHash)
      .map((key) => [key, template.metadata?.labels?.[key] ?? null]),
  );
  const reason = `label ${replicaSet.metadata.name} to match the selector`;
  return patch(kinds.replicaSet, replicaSet, { metadata: { labels } }, { reason });
}
