import { isDeepStrictEqual } from 'node:util';
import type { PodTemplate } from './core.ts';
import { quantityValue } from './quantity.ts';

// Pod hashes are made from the normal form and stored in clusters, so none of these rules may ever change.

/** Maps whose keys are the user's, and in which an empty string is a value. */
const textMaps = new Set([
  'labels',
  'annotations',
  'matchLabels',
  'nodeSelector',
  'options',
  'volumeAttributes',
]);
const quantityMaps = new Set(['limits', 'requests', 'overhead']);
const quantities = new Set(['sizeLimit', 'divisor']);

/** Any other empty object is kept, as it may mean something: `emptyDir: {}`, or a selector of everything. */
const saysNothingWhenEmpty = new Set([
  ...textMaps,
  ...quantityMaps,
  'metadata',
  'spec',
  'resources',
  'securityContext',
  'lifecycle',
  'dnsConfig',
  'affinity',
  'nodeAffinity',
  'podAffinity',
  'podAntiAffinity',
]);

/** Here an empty string opts out of the cluster's default. */
const meaningfulEmptyStrings = new Set(['storageClassName', 'volumeAttributesClassName']);

/** What Argo's CRD fills in, besides empty strings. Ours fills in nothing. */
const crdDefaults = new Map<string, unknown>([
  ['protocol', 'TCP'],
  ['optional', false],
]);

/** One value for all the ways of writing the same template. For comparing and hashing, never for creating pods. */
export function normalTemplate({ metadata, spec }: PodTemplate): unknown {
  // `serviceAccount` is an old alias, which counts only when the name is not given.
  const { serviceAccount, serviceAccountName, ...rest } = spec ?? {};
  return normal('', {
    metadata: { labels: metadata?.labels, annotations: metadata?.annotations },
    spec: { ...rest, serviceAccountName: serviceAccountName || serviceAccount },
  });
}

/** Whether two templates, both with the API server's defaults applied, describe the same pod. */
export const sameTemplate = (a: PodTemplate, b: PodTemplate): boolean =>
  isDeepStrictEqual(normalTemplate(a), normalTemplate(b));

function normal(field: string, value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => normal('', item));
  if (typeof value !== 'object' || value === null)
    return quantities.has(field) ? quantityValue(value) : value;

  const entries = Object.entries(value).filter(([, child]) => child !== null && child !== undefined);
  if (textMaps.has(field)) return Object.fromEntries(entries);
  if (quantityMaps.has(field)) {
    return Object.fromEntries(entries.map(([name, amount]) => [name, quantityValue(amount)]));
  }
  return Object.fromEntries(
    entries
      .map(([name, child]) => [name, normal(name, child)] as const)
      .filter(([name, child]) => !sameAsAbsent(name, child)),
  );
}

function sameAsAbsent(field: string, value: unknown): boolean {
  if (Array.isArray(value)) return value.length === 0;
  if (value === '') return !meaningfulEmptyStrings.has(field);
  if (typeof value === 'object' && value !== null) {
    return saysNothingWhenEmpty.has(field) && Object.keys(value).length === 0;
  }
  return crdDefaults.get(field) === value;
}
