import type { Access, ControllerEntry } from '../catalog/entry.ts';
import { intakeAccess } from '../catalog/intake.ts';
import { kinds } from '../kube/kinds.ts';
import { apiVersionOf, type Kind, type NewObject } from '../kube/object.ts';
import type { Scope } from '../runtime/settings.ts';
import { installationName } from './name.ts';

export interface Manifest {
  kind: Kind;
  object: NewObject;
}

/** The Kubernetes group that a function signs in as, and the name of its ClusterRole and binding. */
export const groupOf = (functionName: string, scope: Scope = {}): string =>
  `${installationName(scope)}:${functionName}`;

/** What each function may do in the cluster, by function name. */
export function accessByFunction(entries: readonly ControllerEntry[]): Record<string, Access[]> {
  const intake = intakeAccess(entries);
  return {
    watcher: intake,
    resync: intake.map((access) => ({ ...access, verbs: ['list'] })),
    ...Object.fromEntries(entries.map(({ name, access }) => [name, access])),
  };
}

/** One ClusterRole and one binding per function. */
export const rbacFor = (entries: readonly ControllerEntry[], scope: Scope = {}): Manifest[] =>
  Object.entries(accessByFunction(entries)).flatMap(([functionName, access]) => {
    const name = groupOf(functionName, scope);
    const apiGroup = kinds.clusterRole.group;
    return [
      manifest(kinds.clusterRole, name, { rules: access.map(ruleFor) }),
      manifest(kinds.clusterRoleBinding, name, {
        roleRef: { apiGroup, kind: 'ClusterRole', name },
        subjects: [{ apiGroup, kind: 'Group', name }],
      }),
    ];
  });

const manifest = (kind: Kind, name: string, fields: object): Manifest => ({
  kind,
  object: {
    apiVersion: apiVersionOf(kind),
    kind: kind.kind,
    metadata: { name, labels: { 'app.kubernetes.io/managed-by': 'towpath' } },
    ...fields,
  },
});

const ruleFor = ({ kind, subresource, verbs, names }: Access) => ({
  apiGroups: [kind.group],
  resources: [subresource ? `${kind.plural}/${subresource}` : kind.plural],
  verbs,
  ...(names && { resourceNames: names }),
});
