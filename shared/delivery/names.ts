import { createHash } from 'node:crypto';
import type { Scope } from '../plan/choices.ts';

const SUBDOMAIN = /^[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*$/;

/** What the API server takes as a name. */
const rules = {
  /** Most kinds: an RFC 1123 subdomain. */
  object: { limit: 253, pattern: SUBDOMAIN },
  /** A name that also becomes the value of a label, as a Job's does. */
  label: { limit: 63, pattern: SUBDOMAIN },
  /** Helm's limit for a release. */
  helm: { limit: 53, pattern: SUBDOMAIN },
  /** With a revision's hash after it, it becomes the value of a label. */
  statefulSet: { limit: 52, pattern: SUBDOMAIN },
  /** An RFC 1035 label, as a Service needs. */
  host: { limit: 63, pattern: /^[a-z]([a-z\d-]*[a-z\d])?$/ },
};

/**
 * The name of something that is derived from a user's object: `stem + ending`, if that is legal. Otherwise the stem
 * is cut and cleaned, and gets a hash of itself, so that two stems never share a name. The ending is always kept
 * whole, and must be short and legal. Stored in clusters: a result must never change.
 */
export function fitName(stem: string, ending = '', use: keyof typeof rules = 'object'): string {
  const { limit, pattern } = rules[use];
  const plain = stem + ending;
  if (plain.length <= limit && pattern.test(plain)) return plain;

  const tail = `${createHash('sha256').update(stem).digest('hex').slice(0, 8)}${ending}`;
  const words = stem.toLowerCase().match(/[a-z\d]+/g) ?? [];
  const head = (/^[a-z]/.test(words[0] ?? '') ? words : ['x', ...words]).join('-');
  return `${head.slice(0, limit - tail.length - 1).replace(/-$/, '')}-${tail}`;
}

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

/** Of the admission policy, and its binding, that checks the name and groups in an Approval or an Override. */
export const signatureGuardName = (scope: Scope): string => `${installationName(scope)}-signatures`;
