import { type IncomingHttpHeaders, type IncomingMessage, validateHeaderName } from 'node:http';
import { unescape } from 'node:querystring';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  /** Decompressed. */
  body: Buffer;
}

/** These describe the connection, so they are the client's to set. */
const FRAMING = /^(host|connection|upgrade|expect|te|keep-alive|content-length|(transfer|accept)-encoding)$/;

export function parseUrl(text: string | URL, base?: URL): URL {
  const url = URL.canParse(String(text), base?.href) ? new URL(text, base) : undefined;
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;
  const withoutPassword = String(text).replace(/^.*@/s, '…@');
  throw new Error(`${JSON.stringify(withoutPassword)} is not an http or https URL`);
}

/** An API's endpoint under a base address, which may have a path and a query of its own. */
export function endpoint(base: string, path: string, query: Iterable<[string, string]> = []): URL {
  const url = parseUrl(base);
  url.pathname = url.pathname.replace(/\/+$/, '') + path;
  for (const [name, value] of query) url.searchParams.append(name, value);
  return url;
}

/** A user name and password in the URL become basic authentication, unless a header says otherwise. */
export function wireHeaders(given: Record<string, string>, { username, password }: URL) {
  const headers = new Map([
    ['user-agent', 'towpath'],
    ['accept-encoding', 'gzip'],
  ]);
  if (username || password) headers.set('authorization', basicAuth(unescape(username), unescape(password)));
  for (const [name, text] of Object.entries(given)) {
    validateHeaderName(name);
    // A value from a Secret often ends in a newline.
    const value = text.trim();
    if (/[^\P{Cc}\t]/u.test(value))
      throw new Error(`The ${name} header has a line break or control character`);
    // Node writes each character of a header as one byte.
    if (!FRAMING.test(name.toLowerCase()))
      headers.set(name.toLowerCase(), Buffer.from(value).toString('latin1'));
  }
  return Object.fromEntries(headers);
}

export const basicAuth = (user: string, password: string): string =>
  `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;

export async function readReply(response: IncomingMessage, maxBytes: number): Promise<Reply> {
  const tooLarge = new Error(`the reply is over the limit of ${maxBytes} bytes`);
  const chunks = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > maxBytes) throw tooLarge;
    chunks.push(chunk);
  }
  const { statusCode: status = 0, headers } = response;
  const received = Buffer.concat(chunks);
  const encoding = headers['content-encoding']?.toLowerCase() ?? 'identity';
  if (encoding === 'identity' || size === 0) return { status, headers, body: received };
  if (encoding !== 'gzip') throw new Error(`the reply is encoded as ${encoding}, and only gzip was accepted`);
  const body = await promisify(gunzip)(received, { maxOutputLength: maxBytes }).catch(
    (error: NodeJS.ErrnoException) => {
      throw error.code === 'ERR_BUFFER_TOO_LARGE'
        ? tooLarge
        : new Error(`the reply is not valid gzip: ${error.message}`);
    },
  );
  return { status, headers, body };
}
