import http, { type IncomingMessage } from 'node:http';
import https, { type RequestOptions } from 'node:https';
import { safeToFreeze } from '../aws/keep-alive.ts';
import { abortable } from './abortable.ts';
import {
  ConnectionError,
  connectionError,
  KubeError,
  OversizedReply,
  refusal,
  SilentWatch,
} from './errors.ts';

/** Where an API server is, and how to prove who we are. */
export interface Endpoint {
  server: string;
  /** Who the API server records as the writer of each field. @default towpath */
  userAgent?: string;
  /** Headers and TLS options, asked for once a minute. `refused` says that the last ones got a 401. */
  signIn(options: { refused: boolean }): Promise<RequestOptions>;
}

export interface TransportLimits {
  /** For a whole request, from signing in to the last byte; for a watch, to its headers. */
  requestMs: number;
  /** Bookmarks come about once a minute, so a watch silent for this long has probably lost its connection. */
  silenceMs: number;
  /** For one reply or one watch event. etcd stores no object above 1.5 MiB by default. */
  replyBytes: number;
}

const DEFAULT_LIMITS: TransportLimits = { requestMs: 20_000, silenceMs: 75_000, replyBytes: 32 * 2 ** 20 };
const SIGN_IN_EVERY_MS = 60_000;
const NEWLINE = 0x0a;

export interface KubeRequest {
  method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  /** Already escaped. */
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  accept?: string;
  contentType?: string;
  body?: object;
  /** A lower limit than `replyBytes`, for this reply. */
  maxBytes?: number;
}

interface RawRequest {
  method: string;
  /** Already escaped, with any query. */
  path: string;
  headers: Record<string, string>;
  body?: Buffer;
}

interface Session {
  options: Promise<RequestOptions>;
  /** By the wall clock, since timers stand still while Lambda freezes the process. */
  renewAt: number;
}

type HttpReply = IncomingMessage & { wasResent?: true };

export const requestLine = ({ method, path }: KubeRequest): string => `${method} ${path}`;

/** JSON over kept-alive connections. Throws `KubeError` for a refusal and `ConnectionError` for the rest. */
export class Transport {
  readonly #endpoint: Endpoint;
  readonly #limits: TransportLimits;
  readonly #url: URL;
  readonly #protocol: typeof http | typeof https;
  readonly #agent: http.Agent;
  #session: Session | undefined;

  constructor(endpoint: Endpoint, limits: Partial<TransportLimits> = {}) {
    this.#endpoint = endpoint;
    this.#limits = { ...DEFAULT_LIMITS, ...limits };
    this.#url = new URL(endpoint.server);
    this.#protocol = this.#url.protocol === 'http:' ? http : https;
    this.#agent = safeToFreeze(new this.#protocol.Agent({ keepAlive: true, keepAliveMsecs: 30_000 }));
  }

  async json<T>(request: KubeRequest): Promise<T> {
    const timer = new AbortTimer();
    timer.set(this.#limits.requestMs, 'timed out');
    try {
      return JSON.parse(await this.#read(await this.#open(request, timer.signal), request.maxBytes)) as T;
    } catch (error) {
      throw this.#explain(request, timer.signal.reason ?? error);
    } finally {
      timer.clear();
    }
  }

  /** One value for each line of the reply. Ends quietly when `stop` aborts. */
  async *jsonLines<T>(request: KubeRequest, stop?: AbortSignal, onOpen?: () => void): AsyncGenerator<T> {
    const timer = new AbortTimer();
    timer.set(this.#limits.requestMs, 'timed out');
    const signal = AbortSignal.any(stop ? [timer.signal, stop] : [timer.signal]);
    const expectMore = () => timer.set(this.#limits.silenceMs, 'the watch was silent');
    let isOpen = false;
    try {
      const response = await this.#open(request, signal);
      isOpen = true;
      onOpen?.();
      expectMore();
      for await (const line of this.#lines(response)) {
        timer.clear(); // A slow consumer is not a silent server.
        if (stop?.aborted) return;
        yield JSON.parse(line) as T;
        expectMore();
      }
    } catch (error) {
      if (stop?.aborted) return;
      const explained = this.#explain(request, timer.signal.reason ?? error);
      throw isOpen && timer.signal.aborted ? new SilentWatch(explained.message) : explained;
    } finally {
      timer.clear();
    }
  }

  /** The reply as it comes, whatever its status. A 401 may not be the API server's, so it is not retried. */
  async raw(request: RawRequest, signal: AbortSignal): Promise<IncomingMessage> {
    return this.#send(request, await abortable(this.#signIn().options, signal), signal);
  }

  close(): void {
    this.#agent.destroy();
  }

  async #open(request: KubeRequest, signal: AbortSignal): Promise<IncomingMessage> {
    const session = this.#signIn();
    const encoded = encode(request);
    let response = await this.#send(encoded, await abortable(session.options, signal), signal);
    if (response.statusCode === 401) {
      await this.#read(response);
      response = await this.#send(encoded, await abortable(this.#signIn(session).options, signal), signal);
    }
    const status = response.statusCode ?? 0;
    if (status >= 200 && status < 300) return response;
    const body = await this.#read(response);
    throw refusal(requestLine(request), {
      status,
      body,
      retryAfter: response.headers['retry-after'],
      wasResent: response.wasResent,
    });
  }

  /** Requests share one sign-in, so a credential plugin runs once however many of them are waiting. */
  #signIn(refused?: Session): Session {
    const current = this.#session;
    // More than the whole period is left only if the clock has stepped back.
    const left = (current?.renewAt ?? 0) - Date.now();
    if (current && current !== refused && left > 0 && left <= SIGN_IN_EVERY_MS) return current;
    const session: Session = {
      renewAt: Date.now() + SIGN_IN_EVERY_MS,
      options: this.#endpoint.signIn({ refused: refused !== undefined }).catch((cause: Error) => {
        session.renewAt = 0;
        throw new ConnectionError(`Cannot sign in to ${this.#url.origin}: ${cause.message.trim()}`, {
          cause,
        });
      }),
    };
    this.#session = session;
    return session;
  }

  #send(
    request: RawRequest,
    signedIn: RequestOptions,
    signal: AbortSignal,
    mayRetry = true,
  ): Promise<HttpReply> {
    const { method, body } = request;
    const headers = {
      'user-agent': this.#endpoint.userAgent ?? 'towpath',
      ...request.headers,
      ...(signedIn.headers as http.OutgoingHttpHeaders),
      ...(body && { 'content-length': body.length }),
    };
    const path = this.#url.pathname.replace(/\/$/, '') + request.path;
    const options = { ...signedIn, agent: signedIn.agent ?? this.#agent, method, path, headers, signal };

    return new Promise<HttpReply>((resolve, reject) => {
      const outgoing = this.#protocol.request(this.#url, options, (response) => {
        mayRetry = false;
        resolve(response);
      });
      outgoing.on('error', (error: NodeJS.ErrnoException) => {
        const wentStale = outgoing.reusedSocket && (error.code === 'ECONNRESET' || error.code === 'EPIPE');
        if (!wentStale || !mayRetry) return reject(error);
        const again: Promise<HttpReply> = this.#send(request, signedIn, signal, false);
        resolve(again.then((response) => Object.assign(response, { wasResent: true as const })));
      });
      outgoing.end(body);
    });
  }

  async #read(response: AsyncIterable<Buffer>, maxBytes?: number): Promise<string> {
    const chunks = [];
    let size = 0;
    for await (const chunk of response) {
      this.#checkSize((size += chunk.length), maxBytes);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks).toString();
  }

  async *#lines(response: AsyncIterable<Buffer>): AsyncGenerator<string> {
    let rest = Buffer.alloc(0);
    for await (const chunk of response) {
      rest = Buffer.concat([rest, chunk]);
      for (let end; (end = rest.indexOf(NEWLINE)) >= 0; rest = rest.subarray(end + 1)) {
        if (end > 0) yield rest.toString('utf8', 0, end);
      }
      this.#checkSize(rest.length);
    }
    if (rest.length > 0) yield rest.toString();
  }

  #checkSize(bytes: number, maxBytes = Infinity): void {
    const limit = Math.min(maxBytes, this.#limits.replyBytes);
    if (bytes > limit) throw new TooLong(`the reply is over the limit of ${limit} bytes`);
  }

  #explain(request: KubeRequest, error: unknown): Error {
    if (error instanceof KubeError || error instanceof ConnectionError) return error;
    const explained = connectionError(this.#url.origin, requestLine(request), error);
    return error instanceof TooLong ? new OversizedReply(explained.message) : explained;
  }
}

class TooLong extends Error {}

function encode(request: KubeRequest): RawRequest {
  const { method, path, body, accept = 'application/json', contentType = 'application/json' } = request;
  return {
    method,
    path: path + queryString(request),
    headers: { accept, ...(body && { 'content-type': contentType }) },
    body: body && Buffer.from(JSON.stringify(body)),
  };
}

function queryString({ query = {} }: KubeRequest): string {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined) parameters.set(name, String(value));
  }
  return parameters.size > 0 ? `?${parameters.toString()}` : '';
}

/** A time-out that can be set again, and whose signal says what ran out. */
class AbortTimer {
  readonly #controller = new AbortController();
  readonly signal = this.#controller.signal;
  #timer: NodeJS.Timeout | undefined;

  set(ms: number, what: string): void {
    this.clear();
    this.#timer = setTimeout(() => this.#controller.abort(new Error(`${what} after ${ms / 1000} s`)), ms);
  }

  clear(): void {
    clearTimeout(this.#timer);
  }
}
