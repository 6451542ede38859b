import { CREDENTIALS_NAMESPACE } from '../../shared/api/shipper/cluster.ts';
import { shipperKinds } from '../../shared/api/shipper/kinds.ts';
import type { Manifest } from '../../shared/install/manifest.ts';
import { MEMBER_GROUP } from '../../shared/install/member.ts';
import type { Kube } from '../../shared/kube/api.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import type { LocalCluster } from './cluster/index.ts';
import { type Link, startLink } from './link.ts';

export type LocalMember = LocalCluster & Pick<Link, 'pause' | 'cut' | 'resume'>;

/** Registers `cluster` with `home`, in a region of the same name, with only the rights in `rbac`. */
export async function join(
  home: Kube,
  name: string,
  cluster: LocalCluster,
  rbac: Manifest[],
  server = cluster.url,
) {
  for (const { kind, object } of rbac) await cluster.kube.apply(kind, object);
  const { cert, key } = await cluster.authority.issueClient(MEMBER_GROUP, [MEMBER_GROUP]);
  await home.create(kinds.secret, {
    metadata: { namespace: CREDENTIALS_NAMESPACE, name },
    stringData: { 'tls.crt': cert, 'tls.key': key, 'tls.ca': cluster.authority.cert },
  });
  const { url: apiMaster, close, ...controls } = await startLink(server);
  try {
    await home.create(shipperKinds.cluster, { metadata: { name }, spec: { region: name, apiMaster } });
  } catch (error) {
    close();
    throw error;
  }
  return { member: { ...cluster, ...controls } satisfies LocalMember, leave: close };
}
