import type { Agent, ClientRequest } from 'node:http';
import type { Duplex } from 'node:stream';

/** Lambda and NAT gateways drop an idle connection without a word. A gateway does so after 350 s, and Lambda does not say when. */
export const MAX_IDLE_MS = 20_000;

/** Node calls this for each request, though it does not declare it. */
type Pool = Agent & { addRequest(request: ClientRequest, ...rest: unknown[]): void };

/**
 * Makes a keep-alive agent safe to freeze. A request on a connection that died meanwhile would wait out its whole
 * time limit, and the next would do the same on the next connection.
 */
export function safeToFreeze<A extends Agent>(agent: A): A {
  const pool = agent as Agent as Pool;
  /** By the wall clock, since timers stand still while the process is frozen. */
  const idleSince = new WeakMap<Duplex, number>();
  function drop(isDoubtful: (socket: Duplex) => boolean): void {
    for (const socket of Object.values(pool.freeSockets).flat())
      if (socket && isDoubtful(socket)) socket.destroy();
  }

  pool.on('free', (socket: Duplex) => idleSince.set(socket, Date.now()));
  const addRequest = pool.addRequest.bind(pool);
  pool.addRequest = (request, ...rest) => {
    drop((socket) => Math.abs(Date.now() - (idleSince.get(socket) ?? 0)) > MAX_IDLE_MS);
    // Idle connections die together, so after one fails a retry needs a new one.
    request.prependOnceListener('error', () => request.reusedSocket && drop(() => true));
    addRequest(request, ...rest);
  };
  return agent;
}
