import type { Problems } from '../../../shared/api/problems.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import type { Observed } from '../snapshot.ts';

/** What Argo releases without a word, though it does not do what its author meant. */
export function* oddities({ rollout }: Observed): Problems {
  const { kind, scaleDown = 'never' } = rollout.spec.workloadRef ?? {};
  if (scaleDown !== 'never' && kind !== kinds.deployment.kind) {
    yield 'workloadRef.scaleDown: has no effect, since only a Deployment is scaled down';
  }
}
