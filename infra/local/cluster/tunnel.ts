import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline, type Duplex } from 'node:stream';
import type { Meta } from '../../../shared/kube/object.ts';
import type { Host } from './daemon.ts';

/** Which pods a local server stands in for. */
export interface PodRoute {
  namespace: string;
  /** A pod must carry all of them. */
  labels: Record<string, string>;
  /** The pods' port. Absent means every port. */
  port?: number;
  /** The port on 127.0.0.1 that answers for them. */
  to: number;
}

export interface Tunnel {
  /** Make the API server send all traffic for pods, Services and nodes through the tunnel. */
  apiServerFlags: string[];
  /** The newest matching route wins. Returns a function that removes the route and cuts its connections. */
  serve: (route: PodRoute) => () => void;
}

const SOCKET = 'pods.sock';

const egressConfiguration = {
  apiVersion: 'apiserver.k8s.io/v1beta1',
  kind: 'EgressSelectorConfiguration',
  egressSelections: [
    {
      name: 'cluster',
      connection: { proxyProtocol: 'HTTPConnect', transport: { uds: { udsName: SOCKET } } },
    },
  ],
};

const matches = (route: PodRoute, pod: Meta, port: number): boolean =>
  route.namespace === pod.namespace &&
  (route.port ?? port) === port &&
  Object.entries(route.labels).every(([name, value]) => pod.labels?.[name] === value);

/** The API server's way to pods: an HTTP CONNECT proxy that reaches registered loopback ports and nothing else. */
export async function startTunnel(host: Host, podAt: (address: string) => Meta | undefined): Promise<Tunnel> {
  const { directory } = host.workspace;
  let routes: { route: PodRoute; clients: Set<Duplex> }[] = [];

  const server = createServer().on('connect', ({ url = '' }, client: Duplex) => {
    client.on('error', () => client.destroy());
    const refuse = (status: string) => client.end(`HTTP/1.1 ${status}\r\n\r\n`, () => client.destroy());
    const [address = '', port] = url.split(':');
    const pod = podAt(address);
    const entry = pod && routes.findLast(({ route }) => matches(route, pod, Number(port)));
    if (!entry) return void refuse('403 Nothing in the sandbox serves this address');

    const upstream = connect(entry.route.to, '127.0.0.1');
    const unreachable = () => refuse('502 The local server for this pod does not answer');
    entry.clients.add(client);
    client.once('close', () => {
      entry.clients.delete(client);
      upstream.destroy();
    });
    upstream.once('error', unreachable).once('connect', () => {
      upstream.off('error', unreachable);
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      pipeline(client, upstream, client, () => client.destroy());
    });
  });
  await once(server.listen(join(directory, SOCKET)), 'listening');
  host.onStop(() => {
    server.close();
    for (const { clients } of routes) for (const client of clients) client.destroy();
  });
  await writeFile(join(directory, 'egress.json'), JSON.stringify(egressConfiguration));

  return {
    apiServerFlags: ['--egress-selector-config-file=egress.json'],
    serve(route) {
      const entry = { route, clients: new Set<Duplex>() };
      routes.push(entry);
      return () => {
        routes = routes.filter((other) => other !== entry);
        for (const client of entry.clients) client.destroy();
      };
    },
  };
}
