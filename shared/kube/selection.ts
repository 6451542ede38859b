import type { ListOptions } from './api.ts';
import type { KubeObject } from './object.ts';

/** Whether a list with these options would have the object. */
export function isSelected(
  { metadata }: KubeObject,
  { namespace, labelSelector = '', fieldSelector = '' }: ListOptions,
): boolean {
  const fields = { 'metadata.name': metadata.name, 'metadata.namespace': metadata.namespace ?? '' };
  const isInNamespace = !namespace || !metadata.namespace || metadata.namespace === namespace;
  return isInNamespace && selects(labelSelector, metadata.labels) && selects(fieldSelector, fields);
}

/** For the forms that `selectorString` writes. */
function selects(selector: string, values: Record<string, string> = {}): boolean {
  const terms = selector.matchAll(/(!?)([^\s,=!]+)(?:(!?=)([^,]*)| (in|notin) \(([^)]*)\))?/g);
  return [...terms].every(([, not, key = '', equals, value, among, list]) => {
    const allowed = equals ? [value] : list?.split(',');
    const holds = Object.hasOwn(values, key) && (allowed?.includes(values[key] ?? '') ?? true);
    return not || equals === '!=' || among === 'notin' ? !holds : holds;
  });
}
