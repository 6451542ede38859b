import type { Reads } from './api.ts';
import { kinds } from './kinds.ts';
import type { KubeObject } from './object.ts';

interface Lease extends KubeObject {
  spec?: { holderIdentity?: string; renewTime?: string; leaseDurationSeconds?: number };
}

/** A controller in the cluster that serves the same API. Two controllers would undo each other's writes. */
export interface Rival {
  /** Its leader's Lease, as `namespace/name`. */
  lease: string;
  /** When that lapses unless renewed, in epoch milliseconds. A leader need not release it on shutdown. */
  expiresAt: number;
}

/** Whoever is renewing a Lease of this name, in any namespace. */
export async function rivalHolding(reads: Reads, name: string): Promise<Rival | undefined> {
  // A Lease lasts for seconds, and a consistent list would hold up every reconcile while the cache caught up.
  const leases = await reads.list<Lease>(kinds.lease, {
    fieldSelector: `metadata.name=${name}`,
    mayLag: true,
  });
  return leases
    .filter(({ spec }) => spec?.holderIdentity)
    .map(({ metadata, spec }) => ({
      lease: `${metadata.namespace}/${metadata.name}`,
      expiresAt: Date.parse(spec?.renewTime ?? '') + (spec?.leaseDurationSeconds ?? 15) * 1000,
    }))
    .find(({ expiresAt }) => expiresAt > Date.now());
}
