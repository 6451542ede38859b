import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { LOOPBACK } from './local-aws.ts';

export interface LoopbackServer {
  endpoint: string;
  /** The connections that are open now never get another answer. New ones work. */
  deaden(): void;
  stop(): void;
}

/** Serves whole requests on a free port. If `answer` throws, the connection is dropped. */
export async function serveOnLoopback(
  answer: (request: IncomingMessage, body: Buffer, response: ServerResponse) => unknown,
): Promise<LoopbackServer> {
  /** Whether each is dead. */
  const sockets = new Map<Socket, boolean>();
  const server = createServer((request, response) => {
    if (sockets.get(request.socket)) return;
    buffer(request)
      .then((body) => answer(request, body, response))
      .catch(() => response.destroy());
  });
  server.on('connection', (socket) =>
    sockets.set(
      socket.on('close', () => sockets.delete(socket)),
      false,
    ),
  );
  // Closing an idle connection would race with a function that is about to use it.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, LOOPBACK), 'listening');
  return {
    endpoint: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`,
    deaden: () => sockets.forEach((_, socket) => sockets.set(socket, true)),
    stop: () => server.close().closeAllConnections(),
  };
}
