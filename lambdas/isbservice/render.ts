import type { NewMeta } from '../../shared/kube/object.ts';
import { withoutNulls } from './risk.ts';

export interface Template {
  metadata?: Pick<NewMeta, 'labels' | 'annotations'>;
  spec: Record<string, unknown>;
}

/** Replaces `{{.<prefix>-name}}` and `{{.<prefix>-namespace}}`. Neither value can hold anything that JSON escapes. */
export function fillIn<T>(value: T, prefix: 'isbsvc' | 'pipeline', { name, namespace = '' }: NewMeta): T {
  const text = JSON.stringify(withoutNulls(value))
    .replaceAll(`{{.${prefix}-name}}`, name)
    .replaceAll(`{{.${prefix}-namespace}}`, namespace);
  return JSON.parse(text) as T;
}

/** The child that a template describes, under this name. */
export function render(
  template: Template,
  prefix: 'isbsvc' | 'pipeline',
  { name, namespace }: NewMeta,
): { metadata: NewMeta; spec: Record<string, unknown> } {
  const { metadata, spec } = fillIn(template, prefix, { name, namespace });
  return { metadata: { ...metadata, name, namespace }, spec };
}
