import type { Access } from '../catalog/entry.ts';
import { installationName } from '../delivery/names.ts';
import { kinds } from '../kube/kinds.ts';
import type { Scope } from '../plan/settings.ts';

/** The Lease by which monitoring in the cluster can see one installation stop. Every cluster has this namespace. */
export const heartbeatOf = (scope: Scope) => ({
  namespace: 'kube-system',
  name: `${installationName(scope)}-heartbeat`,
});

/** A server-side apply names its object, so even `create` can be limited to the one name. */
export const heartbeatAccess = (scope: Scope): Access => ({
  kind: kinds.lease,
  verbs: ['create', 'patch'],
  names: [heartbeatOf(scope).name],
  why: 'renew the heartbeat',
});
