import { shortHash } from '../delivery/names.ts';
import type { Scope } from '../plan/settings.ts';

/**
 * Begins the name of everything installed for one scope. Installations with different scopes then share nothing
 * but CRDs, and `towpath install` finds a stack's names from its scope alone.
 */
export function installationName({ namespaces, instanceId }: Scope): string {
  if (!namespaces && !instanceId) return 'towpath';
  return `towpath-${shortHash([[...new Set(namespaces)].sort(), instanceId ?? ''])}`;
}
