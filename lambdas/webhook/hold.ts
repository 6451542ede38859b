import { isDeepStrictEqual } from 'node:util';
import type { Operation } from 'rfc6902';
import { kusionLabels } from '../../shared/api/kusionstack/names.ts';
import { coversNamespace } from '../../shared/plan/scope.ts';
import type { Scope } from '../../shared/plan/settings.ts';
import { operationsFor } from '../../shared/plan/writes.ts';
import type { WorkloadObject } from '../../shared/workloads/accessor.ts';
import { accessors } from '../../shared/workloads/index.ts';
import type { AdmissionRequest } from './review.ts';

/** The patch that keeps a managed workload's new template from every pod, until a run lowers the partition. */
export function holdFor(
  { resource, subResource, object, oldObject }: AdmissionRequest,
  scope: Scope,
): Operation[] {
  const accessor = accessors.find(
    ({ kind }) => kind.group === resource.group && kind.plural === resource.resource,
  );
  if (!accessor || subResource || !object || !oldObject) return [];
  const [before, after] = [oldObject, object] as [unknown, unknown] as [WorkloadObject, WorkloadObject];

  // `kubectl replace` drops the label in the very write that changes the template.
  const isManaged = [before, after].some(({ metadata }) => kusionLabels.workload in (metadata.labels ?? {}));
  if (!isManaged || !coversNamespace(scope, after.metadata.namespace ?? '')) return [];
  if (accessor.obstacle(after) || isDeepStrictEqual(before.spec?.template, after.spec?.template)) return [];
  const partition = accessor.fullPartition(after);
  return accessor.partition(after) < partition
    ? operationsFor(after, accessor.withPartition(after, partition))
    : [];
}
