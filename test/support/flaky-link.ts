import { readFile, writeFile } from 'node:fs/promises';
import type { LocalCluster } from '../../infra/local/cluster/index.ts';
import { startLink } from '../../infra/local/link.ts';

/** A way to a local API server that a test can cut and mend, with an administrator's kubeconfig that uses it. */
export async function flakyLink(cluster: LocalCluster) {
  const { url, cut, resume: mend, close } = await startLink(cluster.url);
  const kubeconfig = `${cluster.kubeconfig}-via-${new URL(url).port}`;
  await writeFile(kubeconfig, (await readFile(cluster.kubeconfig, 'utf8')).replace(cluster.url, url));
  return { url, kubeconfig, cut, mend, close };
}
