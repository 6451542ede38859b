import type { Reads } from '../../kube/api.ts';
import { type Rival, rivalHolding } from '../../kube/rival.ts';
import type { Plan } from '../../runtime/controller.ts';
import type { Settings } from '../../runtime/settings.ts';

/** Argo's controller holds a Lease of this name in its own namespace, whatever its instance id. */
export const ARGO_LEASE = 'argo-rollouts-controller-lock';

/** Argo's own controller, if it is running. */
export async function otherController(
  reads: Reads,
  settings: Pick<Settings, 'ignoreArgoLease'>,
): Promise<Rival | undefined> {
  return settings.ignoreArgoLease ? undefined : rivalHolding(reads, ARGO_LEASE);
}

/** Writes nothing, not even an Event, and looks again when the Lease would lapse. */
export const standBack = ({ lease, expiresAt }: Rival): Plan => ({
  writes: [],
  wakeAt: new Date(expiresAt),
  waitingFor: `Argo Rollouts to stop renewing Lease ${lease}. Stop its controller, or set ignoreArgoLease`,
});
