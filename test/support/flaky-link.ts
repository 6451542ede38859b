import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import type { Cluster } from '../../infra/local/cluster/index.ts';

/** A way to a local API server that a test can cut and mend, with an administrator's kubeconfig that uses it. */
export async function flakyLink(cluster: Cluster) {
  const open = new Set<Socket>();
  let up = true;
  const server = createServer((socket) => {
    if (!up) return void socket.resetAndDestroy();
    open.add(socket);
    const upstream = connect(Number(new URL(cluster.url).port), '127.0.0.1');
    pipeline(socket, upstream, socket, () => open.delete(socket));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const url = `https://127.0.0.1:${port}`;
  const kubeconfig = `${cluster.kubeconfig}-via-${port}`;
  await writeFile(kubeconfig, (await readFile(cluster.kubeconfig, 'utf8')).replace(cluster.url, url));

  function cut() {
    up = false;
    for (const socket of open) socket.destroy();
  }
  return {
    url,
    kubeconfig,
    cut,
    mend: () => void (up = true),
    close() {
      cut();
      server.close();
    },
  };
}
