import { once } from 'node:events';
import type { AddressInfo, Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { buffer } from 'node:stream/consumers';
import type { TLSSocket } from 'node:tls';
import type { LocalCluster } from '../../infra/local/cluster/index.ts';
import { serveOnLoopback } from '../../infra/local/loopback-server.ts';
import http, { type IncomingMessage, type OutgoingHttpHeaders, type ServerResponse } from 'node:http';
import https from 'node:https';

export interface Reply {
  status: number;
  headers: OutgoingHttpHeaders;
  body: Buffer | string;
}

/** A request from one of the functions, held on its way. */
export interface Call {
  service: 'kube' | 'sqs' | 'dynamodb';
  /** The function's name, or `member` in a member cluster. */
  from: string;
  /** `read` or `write` for Kubernetes, and otherwise such as `SendMessage`. */
  action: string;
  body: Buffer;
  forward(body?: Buffer): Promise<Reply>;
}

export interface Trap {
  catches(call: Call): boolean;
  /** If it throws, the connection is dropped. */
  answer(call: Call): Promise<Reply> | Reply;
}

export const kubeStatus = (code: number, reason: string) => ({
  apiVersion: 'v1',
  kind: 'Status',
  status: 'Failure',
  code,
  reason,
  message: `injected ${reason}`,
});

/** Relays between the functions and everything that they call. Nothing else passes through them. */
export class Wires {
  readonly traps = new Set<Trap>();
  /** Of the services themselves. */
  readonly endpoints: Record<string, string> = {};
  /** Every write that has been sent to a cluster, apart from the heartbeat. */
  readonly writes: string[] = [];
  readonly #watches = new Set<ServerResponse>();
  /** By connection to a cluster, the function that uses it. It is null once the connection has died. */
  readonly #users = new Map<Socket, string | null>();
  readonly #closers: (() => unknown)[] = [];

  relayAws = async (service: 'sqs' | 'dynamodb', endpoint: string): Promise<string> => {
    this.endpoints[service] = endpoint;
    const agent = this.#agentFor(http);
    const server = await serveOnLoopback((request, body, response) => {
      const from = /Credential=local-([^/]+)/.exec(request.headers.authorization!)![1]!;
      const action = String(request.headers['x-amz-target']).replace(/.*\./, '');
      const forward = async (sent = body) => whole(await pass(request, sent, endpoint, agent));
      return this.#answer({ service, from, action, body, forward }, response);
    });
    this.#closers.push(() => server.stop());
    return server.endpoint;
  };

  /** Signs in as whoever called it, so RBAC still applies. */
  relayCluster = async ({ url, authority }: LocalCluster): Promise<string> => {
    const agents = new Map<string, Promise<http.Agent>>();
    const agentOf = async (user: string) =>
      this.#agentFor(https, { ca: authority.cert, ...(await authority.issueClient(user, [user])) });

    const relay = async (request: IncomingMessage, response: ServerResponse) => {
      const user = String((request.socket as TLSSocket).getPeerCertificate().subject.CN);
      const from = user.replace(/.*:/, '');
      const { socket } = request;
      if (this.#users.get(socket) === null) return;
      if (!this.#users.has(socket))
        this.#users.set(
          socket.on('close', () => this.#users.delete(socket)),
          from,
        );
      if (!agents.has(user)) agents.set(user, agentOf(user));
      const [body, agent] = await Promise.all([buffer(request), agents.get(user)!]);
      if (/[?&]watch=/.test(request.url!))
        return this.#follow(await pass(request, body, url, agent), response);

      const action = request.method === 'GET' || request.url!.includes('dryRun=') ? 'read' : 'write';
      if (action === 'write' && !request.url!.includes('/leases'))
        this.writes.push(`${from}: ${request.method} ${request.url} ${body.toString().slice(0, 300)}`);
      const forward = async () => whole(await pass(request, body, url, agent));
      return this.#answer({ service: 'kube', from, action, body, forward }, response);
    };
    const tls = { ...(await authority.issueServer()), ca: authority.cert, requestCert: true };
    const server = https.createServer(tls, (request, response) => {
      relay(request, response).catch(() => response.destroy());
    });
    server.keepAliveTimeout = 0;
    await once(server.listen(0, '127.0.0.1'), 'listening');
    this.#closers.push(() => server.close().closeAllConnections());
    return `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  };

  /** Ends the five oldest watches as a server does when their version is too old. Says how many there were. */
  expireWatches(): number {
    const chosen = [...this.#watches].slice(0, 5);
    for (const watch of chosen) {
      this.#watches.delete(watch);
      watch.end(`${JSON.stringify({ type: 'ERROR', object: kubeStatus(410, 'Expired') })}\n`);
    }
    return chosen.length;
  }

  /** The function's connections to clusters never get another answer. New ones work. */
  deaden(name: string): void {
    for (const [socket, user] of this.#users) if (user === name) this.#users.set(socket, null);
  }

  close(): void {
    for (const close of this.#closers) close();
  }

  async #answer(call: Call, response: ServerResponse): Promise<void> {
    const trap = [...this.traps].find((each) => each.catches(call));
    const { status, headers, body } = await (trap ? trap.answer(call) : call.forward());
    response.writeHead(status, headers).end(body);
  }

  /** By whole lines, so that an expiry can come between any two. */
  #follow(upstream: IncomingMessage, response: ServerResponse): void {
    response.writeHead(upstream.statusCode!, { 'content-type': 'application/json' }).flushHeaders();
    if (upstream.statusCode === 200) this.#watches.add(response);
    createInterface({ input: upstream })
      .on('line', (line) => response.writableEnded || response.write(`${line}\n`))
      .on('error', () => response.destroy())
      .on('close', () => {
        this.#watches.delete(response);
        response.end();
      });
    response.on('close', () => {
      this.#watches.delete(response);
      upstream.destroy();
    });
  }

  #agentFor({ Agent }: typeof http | typeof https, options = {}): http.Agent {
    // With a timeout, the agent closes an idle connection before its server would.
    const agent = new Agent({ keepAlive: true, timeout: 4000, ...options });
    this.#closers.push(() => agent.destroy());
    return agent;
  }
}

function pass(
  { method, url: path, headers }: IncomingMessage,
  body: Buffer,
  origin: string,
  agent: http.Agent,
) {
  const { host: _, 'transfer-encoding': __, ...rest } = headers;
  const options = { method, path, agent, headers: { ...rest, 'content-length': body.length } };
  return new Promise<IncomingMessage>((resolve, reject) => {
    (agent instanceof https.Agent ? https : http)
      .request(origin, options, resolve)
      .on('error', reject)
      .end(body);
  });
}

const whole = async (reply: IncomingMessage): Promise<Reply> => ({
  status: reply.statusCode!,
  headers: reply.headers,
  body: await buffer(reply),
});
