import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

/** The network between Towpath and a member. An administrator's client does not use it. */
export interface Link {
  url: string;
  /** Holds every byte, as a cluster that hangs does. */
  pause: () => void;
  /** Drops every connection, old and new, as a cluster that has gone does. */
  cut: () => void;
  /** Undoes either. */
  resume: () => void;
  /** The connections that are open now swallow every byte, as those that died unannounced do. New ones work. */
  deaden: () => void;
  /** How many bytes the far end has sent. */
  bytesRead: () => number;
  close: () => void;
}

/** `delayMs` is added to each round trip. */
export async function startLink(target: string, delayMs = 0): Promise<Link> {
  const sockets = new Set<Socket>();
  const dead = new WeakSet<Socket>();
  let bytesRead = 0;
  let state: 'open' | 'paused' | 'cut' = 'open';

  function relay(from: Socket, to: Socket, ms: number): void {
    const forward = (step: () => unknown) => (ms > 0 ? setTimeout(step, ms) : step());
    sockets.add(from);
    from.on('data', (chunk) => dead.has(from) || forward(() => to.write(chunk)));
    from.on('error', () => to.destroy());
    from.on('close', () => {
      sockets.delete(from);
      if (!dead.has(from)) forward(() => to.end());
    });
    if (state === 'paused') from.pause();
  }
  const server = createServer({ noDelay: true }, (near) => {
    if (state === 'cut') return void near.resetAndDestroy();
    const far = connect({ host: '127.0.0.1', port: Number(new URL(target).port), noDelay: true });
    relay(near, far, delayMs);
    relay(far, near, 0);
    far.on('data', (chunk) => (bytesRead += chunk.length));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const enter = (next: typeof state, action: 'pause' | 'resume' | 'destroy') => () => {
    state = next;
    for (const socket of sockets) socket[action]();
  };
  const cut = enter('cut', 'destroy');
  return {
    url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
    pause: enter('paused', 'pause'),
    cut,
    resume: enter('open', 'resume'),
    deaden: () => sockets.forEach((socket) => dead.add(socket)),
    bytesRead: () => bytesRead,
    close() {
      server.close();
      cut();
    },
  };
}
