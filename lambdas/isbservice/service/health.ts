import { numaflowLabels } from '../../../shared/api/numaplane/names.ts';
import { isObserved, type NumaflowObject } from '../../../shared/api/numaplane/numaflow.ts';
import { complaintOf } from '../complaint.ts';
import type { Health } from '../draft.ts';
import type { Unfit } from '../progressive.ts';
import type { Scene } from '../snapshot.ts';

/** Numaflow gives these while a service's servers are starting, which the rollout's condition reports as failure. */
const STARTING: (string | undefined)[] = ['GetStatefulSetFailed', 'Unavailable'];

const ofServers = ({ status }: NumaflowObject) =>
  status?.conditions?.find(({ type }) => type === 'ChildrenResourcesHealthy');

/** Numaflow does nothing for a pipeline whose service is not: it neither starts, pauses, resumes nor scales it. */
export const isReady = (service: NumaflowObject | undefined): boolean =>
  service?.status?.phase === 'Running' &&
  (service.status.conditions ?? []).every(({ status }) => status === 'True');

/** What remains before every server of a service runs its present spec. Undefined when nothing does. */
export function unsettled({ statefulSets }: Scene, service: NumaflowObject): string | undefined {
  const { name } = service.metadata;
  if (!isObserved(service)) return `Numaflow has not seen the latest spec of ${name}`;
  const own = statefulSets.filter(({ metadata }) => metadata.labels?.[numaflowLabels.service] === name);
  const [servers] = own;
  if (!servers || own.length > 1) return `${name} has ${own.length} StatefulSets, and should have one`;
  const isUpdated =
    isObserved(servers) && (servers.status?.updatedReplicas ?? 0) === (servers.spec.replicas ?? 1);
  return isUpdated ? undefined : `StatefulSet ${servers.metadata.name} has pods to update`;
}

export function serviceHealth(scene: Scene, service: NumaflowObject): Health {
  const { name } = service.metadata;
  const { phase } = service.status ?? {};
  const { status = 'True', reason } = ofServers(service) ?? {};
  if (status !== 'True' && reason === 'Progressing')
    return ['False', 'Progressing', `${name} is progressing`];
  if (phase === 'Failed' || status === 'False')
    return ['False', 'ISBSvcFailed', `${name} has failed: ${complaintOf(service)}`];
  if (phase === 'Pending' || status === 'Unknown') return ['False', 'ISBSvcPending', `${name} is pending`];
  if (!phase) return ['Unknown', 'ISBSvcUnknown', `${name} has no phase`];
  const remaining = unsettled(scene, service);
  return remaining ? ['False', 'Progressing', remaining] : ['True', 'Successful', 'Successful'];
}

/** Why a trial service may not be promoted, even by force. */
export function unfitness(scene: Scene, trial: NumaflowObject): Unfit | undefined {
  const [status, reason, message] = serviceHealth(scene, trial);
  if (status === 'True') return undefined;
  return trial.status?.phase !== 'Failed' && STARTING.includes(ofServers(trial)?.reason)
    ? { message: `${trial.metadata.name} has servers that are not ready`, hasFailed: false }
    : { message, hasFailed: reason === 'ISBSvcFailed' };
}
