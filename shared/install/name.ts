import { createHash } from 'node:crypto';
import type { Scope } from '../runtime/settings.ts';

/** Stored in clusters, in names and labels: never change it. */
export const shortHash = (value: unknown): string =>
  createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 10);

/**
 * Begins the name of everything installed for one scope. Installations with different scopes then share nothing
 * but CRDs, and `towpath install` finds a stack's names from its scope alone.
 */
export function installationName({ namespaces, instanceId }: Scope): string {
  if (!namespaces && !instanceId) return 'towpath';
  return `towpath-${shortHash([[...new Set(namespaces)].sort(), instanceId ?? ''])}`;
}
