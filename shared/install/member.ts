import { CREDENTIALS_NAMESPACE as namespace } from '../api/shipper/cluster.ts';
import type { Access, ControllerEntry } from '../catalog/entry.ts';
import { definitionAccess, memberSourcesFor, watchAccess } from '../catalog/intake.ts';
import { isCustom, kinds } from '../kube/kinds.ts';
import { type Manifest, manifest } from './manifest.ts';
import { grant, groupOf } from './rbac.ts';

/** The group that Towpath must be in on a member cluster. */
export const MEMBER_GROUP = groupOf('member');

/** What the controllers, the watcher and resync do in a member between them. */
export const memberAccessFor = (entries: readonly ControllerEntry[]): Access[] => [
  ...entries.flatMap(({ memberAccess = [] }) => memberAccess),
  ...memberSourcesFor(entries, {}).map(watchAccess),
  ...(memberSourcesFor(entries, {}).some(({ kind }) => isCustom(kind)) ? [definitionAccess] : []),
];

/** All that a member must grant. `withToken` adds a ServiceAccount that has those rights, and a token for it. */
export function memberManifests(entries: readonly ControllerEntry[], { withToken = false } = {}): Manifest[] {
  const access = memberAccessFor(entries);
  if (access.length === 0) throw new Error('None of these controllers works in member clusters: add release');
  if (!withToken) return grant(MEMBER_GROUP, access);

  const account = { namespace, name: 'towpath' };
  const annotations = { 'kubernetes.io/service-account.name': account.name };
  return [
    manifest(kinds.namespace, { name: namespace }),
    manifest(kinds.serviceAccount, account),
    manifest(
      kinds.secret,
      { namespace, name: 'towpath.token', annotations },
      { type: 'kubernetes.io/service-account-token' },
    ),
    ...grant(MEMBER_GROUP, access, [{ kind: 'ServiceAccount', ...account }]),
  ];
}
