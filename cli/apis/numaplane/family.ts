import { sides } from '../../../lambdas/isbservice/draft.ts';
import { serviceNamedBy } from '../../../lambdas/isbservice/enrol.ts';
import { type Family, familyOf } from '../../../lambdas/isbservice/family.ts';
import { DEPLOYED, type NumaStatus } from '../../../lambdas/isbservice/snapshot.ts';
import { numaplaneKinds } from '../../../shared/api/numaplane/kinds.ts';
import { numaLabels } from '../../../shared/api/numaplane/names.ts';
import type { NumaflowObject } from '../../../shared/api/numaplane/numaflow.ts';
import { PROGRESSIVE } from '../../../shared/api/numaplane/status.ts';
import type { Reads } from '../../../shared/kube/api.ts';
import type { KubeObject } from '../../../shared/kube/object.ts';
import type { Summary } from '../api.ts';

/** Of either kind. */
export interface StoredNumaRollout extends KubeObject {
  status?: NumaStatus;
}

export type NumaSide = (typeof sides)[keyof typeof sides];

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

export const isForced = (trial: KubeObject | undefined): boolean =>
  numaLabels.forcePromote in (trial?.metadata.labels ?? {});

/** @param family If it has been read. A forced promotion shows only there. */
export function summarize(
  side: NumaSide,
  { metadata, status = {} }: StoredNumaRollout,
  family?: Family<NumaflowObject>,
): Summary {
  const { phase = 'Pending', upgradeInProgress } = status;
  const as = (state: Summary['state'], message?: string, next: Summary['next'] = []) => ({
    state,
    phase,
    message,
    next,
  });
  const condition = (type: string) => status.conditions?.find((each) => each.type === type);
  if (status.observedGeneration !== metadata.generation)
    return { ...as('moving', 'Towpath has yet to act on the latest spec'), phase: 'Pending' };
  if (phase === 'Failed') return as('failed', status.message);
  if (condition(DEPLOYED)?.status === 'False') return as('held', condition(DEPLOYED)?.message);
  if (phase === 'Deployed') {
    const health = condition('ChildResourcesHealthy');
    // A pipeline that its owner has paused is reported as unknown, and is as it should be.
    if (health?.status !== 'False') return as('done');
    return as(health.reason.endsWith('Failed') ? 'failed' : 'moving', health.message);
  }

  const back = side === sides.service && upgradeInProgress ? [{ verb: 'abort' } as const] : [];
  const trial = upgradeInProgress === PROGRESSIVE ? status.progressiveStatus?.[side.upgrading] : undefined;
  if (!trial) return as('moving', upgradeInProgress || undefined, back);
  if (isForced(family?.trial)) return as('moving', `${trial.name} is being forced`);
  if (trial.assessmentResult !== 'Failure')
    return as('moving', `${trial.name} is on trial`, [{ verb: 'promote' }, ...back]);
  return as('failed', `${trial.name} failed: ${trial.failureReasons?.join('; ')}`, back);
}
