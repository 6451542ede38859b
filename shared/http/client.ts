import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import type { LookupFunction } from 'node:net';
import { abortable } from '../kube/abortable.ts';
import type { Kube } from '../kube/api.ts';
import { refusal } from '../kube/errors.ts';
import type { ClusterSettings } from '../kube/sign-in.ts';
import { checkedAddresses } from './addresses.ts';
import { parseUrl, readReply, type Reply, wireHeaders } from './message.ts';
import { explainFailure, type HttpRoute, type RouteSettings, routeTo } from './route.ts';

const DEFAULT_TIMEOUT_MS = 10_000;
const MAX_TIMEOUT_MS = 900_000;
const DEFAULT_MAX_BYTES = 4 * 2 ** 20;
const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];
const PROXY_PREFIX = /^.*?\/api\/v1\/namespaces\/[^/]+\/services\/[^/]+\/proxy(?=\/)/;

export interface HttpRequest {
  url: string | URL;
  /** @default GET */
  method?: string;
  headers?: Record<string, string>;
  body?: string | Buffer;
  /** For everything from the first look-up to the last byte, redirects included. @default 10 s */
  timeoutMs?: number;
  /** For the body, both as sent and decompressed. @default 4 MiB */
  maxBytes?: number;
  /** Accept any TLS certificate. */
  insecure?: boolean;
  /** Trust only these authorities, in PEM. */
  ca?: string;
}

interface HttpPorts {
  kube: Pick<Kube, 'get' | 'proxy'>;
  settings: RouteSettings & { cluster: ClusterSettings };
  signal: AbortSignal;
}

/** The request for one URL in a chain of redirects. */
interface Hop {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body?: Buffer;
}

/**
 * Sends a request to an address that a user chose, within the operator's rules. Any status is a reply; what
 * throws is a refusal or the lack of a whole reply.
 */
export async function send(request: HttpRequest, ports: HttpPorts): Promise<Reply> {
  const { method = 'GET', headers = {}, body, timeoutMs = DEFAULT_TIMEOUT_MS } = request;
  const url = parseUrl(request.url);
  let hop: Hop = {
    url,
    method,
    headers: wireHeaders(headers, url),
    body: body ? Buffer.from(body) : undefined,
  };

  const timeout = new AbortController();
  const expire = () => timeout.abort(new Error(`timed out after ${timeoutMs / 1000} s`));
  const timer = setTimeout(expire, Math.min(timeoutMs, MAX_TIMEOUT_MS));
  const bounded = { ...ports, signal: AbortSignal.any([timeout.signal, ports.signal]) };
  try {
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const reply = await exchange(hop, request, bounded);
      const { location } = reply.headers;
      if (!location || !REDIRECTS.includes(reply.status)) return reply;
      hop = redirected(hop, reply.status, parseUrl(location, hop.url));
    }
    throw new Error(`${url.origin} redirected more than ${MAX_REDIRECTS} times`);
  } finally {
    clearTimeout(timer);
  }
}

function redirected(hop: Hop, status: number, url: URL): Hop {
  const next = status >= 307 ? { ...hop, url } : { url, method: 'GET', headers: hop.headers };
  if (url.origin === hop.url.origin) return next;
  // Any header may be a credential, and so may the body.
  if ('body' in next && next.body) {
    throw new Error(
      `${hop.url.origin} redirected to ${url.origin}, and a body is not sent to another origin`,
    );
  }
  return { ...next, headers: wireHeaders({}, url) };
}

async function exchange(hop: Hop, request: HttpRequest, ports: HttpPorts): Promise<Reply> {
  const { kube, settings, signal } = ports;
  const { maxBytes = DEFAULT_MAX_BYTES, ca } = request;
  const route: HttpRoute = await abortable(routeTo(hop.url, kube, settings), signal);
  try {
    if (route.via === 'proxy') {
      if (ca && hop.url.protocol === 'https:')
        throw new Error('it cannot check a certificate against a given CA');
      return fromProxy(await readReply(await kube.proxy({ ...hop, ...route }, signal), maxBytes));
    }
    return await readReply(await dial({ ...hop, url: route.url }, request, ports), maxBytes);
  } catch (error) {
    const { message, code } = (signal.reason ?? error) as NodeJS.ErrnoException;
    // Node leaves the message empty when every address of a host has failed.
    throw new Error(explainFailure(hop.url, route, message || String(code)), { cause: error });
  }
}

/** Tells the API server's own refusals from the Service's replies, and undoes its rewriting of redirects. */
function fromProxy(reply: Reply): Reply {
  const { status, headers, body } = reply;
  const refused = status >= 400 ? refusal('', { status, body: body.toString() }) : undefined;
  if (refused?.reason) throw new Error(`the API server answered ${status}: ${refused.explanation}`);
  return { ...reply, headers: { ...headers, location: headers.location?.replace(PROXY_PREFIX, '') } };
}

async function dial(
  hop: Hop,
  { insecure, ca }: HttpRequest,
  { settings, signal }: HttpPorts,
): Promise<IncomingMessage> {
  const { url, method, headers, body } = hop;
  // Only `towpath run` and the sandbox sign in with a kubeconfig, so no deployed stack can turn this on.
  const allowLoopback = settings.cluster.signIn === 'kubeconfig';
  const addresses = await abortable(checkedAddresses(url, { allowLoopback }), signal);
  const lookup: LookupFunction = (_host, _options, answer) => answer(null, addresses);
  // With no shared agent, there is no pooled connection or proxy variable to get round the check.
  const connection = { agent: false, lookup, autoSelectFamily: true, rejectUnauthorized: !insecure, ca };
  return new Promise((resolve, reject) => {
    (url.protocol === 'https:' ? https : http)
      .request(url, { ...connection, method, headers, signal }, resolve)
      .on('error', reject)
      .end(body);
  });
}
