import type { Reads } from '../kube/api.ts';
import { type Rival, rivalHolding } from '../kube/rival.ts';
import type { Plan } from '../plan/controller.ts';
import type { Scope, Settings } from '../plan/settings.ts';

/** Argo's controller holds a Lease of this name in its own namespace. Up to 1.9, whatever its instance id. */
export const ARGO_LEASE = 'argo-rollouts-controller-lock';

/** The Leases that a controller of this instance's objects may hold. From 1.10 the name ends in the instance id. */
export const argoLeases = ({ instanceId }: Scope = {}): string[] =>
  instanceId ? [ARGO_LEASE, `${ARGO_LEASE}-${instanceId}`] : [ARGO_LEASE];

/** Argo's own controller, if it is running. */
export async function otherController(
  reads: Reads,
  settings: Pick<Settings, 'ignoreArgoLease' | 'scope'>,
): Promise<Rival | undefined> {
  if (settings.ignoreArgoLease) return undefined;
  const rivals = await Promise.all(argoLeases(settings.scope).map((name) => rivalHolding(reads, name)));
  return rivals.find((rival) => rival !== undefined);
}

/** Writes nothing, not even an Event, and looks again when the Lease would lapse. */
export const standBack = ({ lease, expiresAt }: Rival): Plan => ({
  writes: [],
  wakeAt: new Date(expiresAt),
  waitingFor: `Argo Rollouts to stop renewing Lease ${lease}. Stop its controller, or set ignoreArgoLease`,
});
