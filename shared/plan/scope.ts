import { argoLabels } from '../api/argo/names.ts';
import type { Kind, NewMeta } from '../kube/object.ts';
import type { Scope } from './settings.ts';

/** Whether an object is ours. The instance id divides Argo's own kinds only: nothing else carries the label. */
export function inScope(scope: Scope, kind: Kind, { metadata }: { metadata: NewMeta }): boolean {
  if (kind.namespaced && !coversNamespace(scope, metadata.namespace ?? '')) return false;
  return kind.group !== 'argoproj.io' || metadata.labels?.[argoLabels.instanceId] === scope.instanceId;
}

export const coversNamespace = (scope: Scope, namespace: string): boolean =>
  scope.namespaces?.includes(namespace) ?? true;

/** Where to list and watch a kind: one request each. `undefined` is the whole cluster. */
export const namespacesToRead = (scope: Scope, kind: Kind): (string | undefined)[] =>
  kind.namespaced && scope.namespaces ? [...new Set(scope.namespaces)] : [undefined];
