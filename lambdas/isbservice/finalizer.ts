import { NUMAPLANE_FINALIZER } from '../../shared/api/numaplane/names.ts';
import type { NumaflowObject } from '../../shared/api/numaplane/numaflow.ts';
import { isControlledBy, type KubeObject } from '../../shared/kube/object.ts';
import { patch, remove } from '../../shared/plan/writes.ts';
import type { Draft } from './draft.ts';

/** A change to metadata. It is empty once deletion has begun, when the API server accepts no new finalizer. */
export function withFinalizer({ metadata: { finalizers = [], deletionTimestamp } }: KubeObject): object {
  if (deletionTimestamp || finalizers.includes(NUMAPLANE_FINALIZER)) return {};
  return { finalizers: [...finalizers, NUMAPLANE_FINALIZER] };
}

/** Deletes a deleted rollout's children, each once `needOf` names no use for it, and then lets the rollout go. */
export function finalize<Child extends NumaflowObject>(
  draft: Draft<Child>,
  needOf: (child: Child) => string | undefined = () => undefined,
): Draft<Child> {
  const { object, side } = draft;
  const { name, finalizers = [] } = object.metadata;
  const children = finalizers.includes('orphan')
    ? []
    : draft.family.all.filter((child) => isControlledBy(child, object));
  if (children.length > 0) {
    return children.reduce((each, child) => {
      const need = needOf(child);
      if (need) return each.stalled('InUse', need);
      const reason = `delete ${child.metadata.name} with its rollout`;
      return each.writing(remove(side.childKind, child, { reason })).waiting(`${child.metadata.name} to go`);
    }, draft);
  }
  if (!finalizers.includes(NUMAPLANE_FINALIZER)) return draft;
  const metadata = { finalizers: finalizers.filter((each) => each !== NUMAPLANE_FINALIZER) };
  return draft.writing(patch(side.kind, object, { metadata }, { reason: `let ${name} go` }));
}
