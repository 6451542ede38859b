import type { NumaSide } from '../../../lambdas/isbservice/draft.ts';
import { serviceNamedBy } from '../../../lambdas/isbservice/enrol.ts';
import { type Family, familyOf } from '../../../lambdas/isbservice/family.ts';
import type { StoredNumaRollout } from '../../../lambdas/isbservice/summary.ts';
import { numaplaneKinds } from '../../../shared/api/numaplane/kinds.ts';
import { numaLabels } from '../../../shared/api/numaplane/names.ts';
import type { NumaflowObject } from '../../../shared/api/numaplane/numaflow.ts';
import type { Reads } from '../../../shared/kube/api.ts';

export async function readFamily(
  side: NumaSide,
  rollout: StoredNumaRollout,
  reads: Reads,
): Promise<Family<NumaflowObject>> {
  const { namespace, name } = rollout.metadata;
  const labelSelector = `${numaLabels.parent}=${name}`;
  return familyOf(rollout, await reads.list<NumaflowObject>(side.childKind, { namespace, labelSelector }));
}

/** The PipelineRollouts that run on a service. */
export async function readUsers(
  { metadata: { namespace, name } }: StoredNumaRollout,
  reads: Reads,
): Promise<StoredNumaRollout[]> {
  const all = await reads.list<StoredNumaRollout>(numaplaneKinds.pipelineRollout, { namespace });
  return all.filter((each) => serviceNamedBy(each) === name);
}
