import type { Reads } from '../../kube/api.ts';
import { kinds } from '../../kube/kinds.ts';
import type { KubeObject } from '../../kube/object.ts';
import type { Plan } from '../../runtime/controller.ts';
import type { Settings } from '../../runtime/settings.ts';

/** Argo's controller holds a Lease of this name in its own namespace, whatever its instance id. */
export const ARGO_LEASE = 'argo-rollouts-controller-lock';

interface Lease extends KubeObject {
  spec?: { holderIdentity?: string; renewTime?: string; leaseDurationSeconds?: number };
}

export interface Rival {
  /** The Lease, as `namespace/name`. */
  lease: string;
  /** When it lapses unless renewed, in epoch milliseconds. Argo does not release it on shutdown. */
  expiresAt: number;
}

/** Argo's own controller, if it is running. Two controllers would undo each other's writes. */
export async function otherController(
  reads: Reads,
  settings: Pick<Settings, 'ignoreArgoLease'>,
): Promise<Rival | undefined> {
  if (settings.ignoreArgoLease) return undefined;
  const leases = await reads.list<Lease>(kinds.lease, { fieldSelector: `metadata.name=${ARGO_LEASE}` });
  return leases
    .filter(({ spec }) => spec?.holderIdentity)
    .map(({ metadata, spec }) => ({
      lease: `${metadata.namespace}/${metadata.name}`,
      expiresAt: Date.parse(spec?.renewTime ?? '') + (spec?.leaseDurationSeconds ?? 15) * 1000,
    }))
    .find(({ expiresAt }) => expiresAt > Date.now());
}

/** Writes nothing, not even an Event, and looks again when the Lease would lapse. */
export const standBack = ({ lease, expiresAt }: Rival): Plan => ({
  writes: [],
  wakeAt: new Date(expiresAt),
  waitingFor: `Argo Rollouts to stop renewing Lease ${lease}. Stop its controller, or set ignoreArgoLease`,
});
