import { once } from 'node:events';
import { createServer as createHttpServer, type ServerResponse } from 'node:http';
import { type AddressInfo, createServer } from 'node:net';
import type { Duplex } from 'node:stream';
import { Socks5Server } from '@pondwader/socks5-server';
import type { Host } from './daemon.ts';
import type { Process } from './kubelet.ts';
import { tagOfImage } from './pod.ts';

/** Names the pod in each of its answers, errors too. An answer without it came from a proxy. */
export const POD_HEADER = 'sandbox-pod';

/**
 * A SOCKS5 proxy that dials nothing. It takes a connection for a running pod's address, on any port, and answers
 * HTTP on it as that pod. It refuses every other. Gives the proxy's URL.
 */
export async function startPodNetwork(
  host: Pick<Host, 'onStop'>,
  processAt: (address: string) => Process | undefined,
): Promise<string> {
  const processes = new WeakMap<Duplex, Process>();
  // Closing an idle connection would race with a proxy that is about to use it.
  const pods = createHttpServer({ keepAliveTimeout: 0 }, ({ socket }, response) => {
    const process = processes.get(socket);
    if (process) answer(process, response);
  });

  const socks = new Socks5Server().setConnectionHandler(({ socket, destAddress }, reply) => {
    const process = processAt(destAddress);
    if (!process) return reply('CONNECTION_REFUSED');
    processes.set(socket, process);
    holdIn(process.connections, socket);
    reply('REQUEST_GRANTED');
    pods.emit('connection', socket);
  });

  const clients = new Set<Duplex>();
  const server = createServer({ noDelay: true }, (socket) => {
    holdIn(clients, socket);
    socket.on('error', () => socket.destroy());
    // oxlint-disable-next-line no-underscore-dangle -- The library's way to take a connection from another server.
    socks._handleConnection(socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  host.onStop(() => {
    server.close();
    for (const client of clients) client.destroy();
  });
  return `socks5://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

function holdIn(sockets: Set<Duplex>, socket: Duplex): void {
  sockets.add(socket.once('close', () => sockets.delete(socket)));
}

const requestCounts = new WeakMap<Process, number>();

/** Errors are evenly spaced, not random, so that a few requests already show the rate. */
function answer(process: Process, response: ServerResponse): void {
  const { pod, behaviour } = process;
  const count = requestCounts.get(process) ?? 0;
  requestCounts.set(process, count + 1);
  const errorsAfter = (requests: number) => Math.round(requests * behaviour['error-rate']);

  response.statusCode = errorsAfter(count + 1) > errorsAfter(count) ? 500 : 200;
  response.setHeader('content-type', 'text/plain').setHeader(POD_HEADER, pod.metadata.name);
  const send = () => response.end(`${tagOfImage(pod.spec.containers[0]?.image ?? '') ?? 'latest'}\n`);
  if (behaviour['latency-seconds'] > 0) setTimeout(send, behaviour['latency-seconds'] * 1000).unref();
  else send();
}
