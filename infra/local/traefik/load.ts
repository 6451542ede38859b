import { Agent, get } from 'node:http';
import { POD_HEADER } from '../cluster/pod-network.ts';

const TICK_MS = 20;
const MOST_IN_FLIGHT = 32;
const TIMEOUT_MS = 30_000;

export interface LoadAnswer {
  /** Unique for its host, so that the request can be found in a proxy's log. */
  path: string;
  /** Epoch milliseconds. */
  sentAt: number;
  /** The HTTP status, or why there was none. */
  status: number | string;
  /** What the pod said. Absent if no pod answered: the request was lost. */
  version?: string;
}

export interface LoadTarget {
  /** The proxy. */
  url: string;
  /** Chooses the route. */
  host: string;
}

export interface Load {
  /** Resolves when every request that was sent so far has its answer. */
  answered(): Promise<unknown>;
  /** Waits for the last answers. */
  stop(): Promise<void>;
}

/** Sends one request, and never a second if it fails. */
export function ask({ url, host }: LoadTarget, path = '/', agent?: Agent): Promise<LoadAnswer> {
  const sentAt = Date.now();
  return new Promise((resolve) => {
    const fail = ({ message }: Error) => resolve({ path, sentAt, status: message });
    const request = get(
      url,
      { path, agent: agent ?? false, headers: { host }, timeout: TIMEOUT_MS },
      (response) => {
        const { statusCode: status = 0, headers } = response;
        let body = '';
        response.setEncoding('utf8').on('data', (text: string) => (body += text));
        response.on('error', fail).on('end', () => {
          resolve({ path, sentAt, status, version: POD_HEADER in headers ? body.trim() : undefined });
        });
      },
    );
    request.on('error', fail).on('timeout', () => request.destroy(new Error('no answer in time')));
  });
}

let requestsSent = 0;

/** Sends requests at a steady rate over kept-alive connections. A busy machine gets fewer, not a backlog. */
export function startLoad(
  target: LoadTarget,
  perSecond: number,
  onAnswer: (answer: LoadAnswer) => void,
): Load {
  const agent = new Agent({ keepAlive: true, scheduling: 'fifo' });
  const inFlight = new Set<Promise<void>>();
  let due = 0;
  let lastTick = performance.now();
  const timer = setInterval(() => {
    const now = performance.now();
    due = Math.min(due + ((now - lastTick) * perSecond) / 1000, MOST_IN_FLIGHT);
    lastTick = now;
    for (; due >= 1 && inFlight.size < MOST_IN_FLIGHT; due--) {
      const request: Promise<void> = ask(target, `/${++requestsSent}`, agent).then((answer) => {
        inFlight.delete(request);
        return onAnswer(answer);
      });
      inFlight.add(request);
    }
  }, TICK_MS);

  return {
    answered: () => Promise.all(inFlight),
    async stop() {
      clearInterval(timer);
      await Promise.all(inFlight);
      agent.destroy();
    },
  };
}
