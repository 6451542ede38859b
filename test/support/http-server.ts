import { once } from 'node:events';
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export type Seen = IncomingMessage & { body: string };

/** A server on loopback. Whatever `answer` returns is sent as JSON; if that is nothing, it replies by itself. */
export async function serve(
  answer: (request: Seen, response: ServerResponse, count: number) => unknown,
  tls?: https.ServerOptions,
) {
  const server = tls ? https.createServer(tls) : http.createServer();
  server.keepAliveTimeout = 0;
  const requests: Seen[] = [];
  server.on('request', (request: Seen, response: ServerResponse) => {
    void text(request).then((body) => {
      const reply = answer(Object.assign(request, { body }), response, requests.push(request));
      if (reply !== undefined && reply !== response) response.end(JSON.stringify(reply));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `${tls ? 'https' : 'http'}://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    connections: () => new Set(requests.map(({ socket }) => socket)).size,
    stop: async () => {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
