import { CREDENTIALS_NAMESPACE } from '../api/shipper/cluster.ts';
import { shipperKinds } from '../api/shipper/kinds.ts';
import type { Access } from '../catalog/entry.ts';
import { kinds } from '../kube/kinds.ts';

/** What a function needs in the management cluster to reach members. */
export const registryAccess: Access[] = [
  { kind: shipperKinds.cluster, verbs: ['get', 'list'], why: 'find member clusters' },
  { kind: kinds.secret, verbs: ['get'], namespace: CREDENTIALS_NAMESPACE, why: 'sign in to member clusters' },
];
