import type { ProxyRequest } from './api.ts';

/** The API server would take these as being about who we are, or about our connection to it. */
const FOR_THE_API_SERVER =
  /^(authorization|impersonate-.*|x-remote-.*|sec-websocket-.*|audit-id|host|connection|upgrade)$/i;

export const portOf = (url: URL): number => Number(url.port || (url.protocol === 'https:' ? 443 : 80));

/** How the service proxy names a port of a Service: `http:prometheus:9090`. */
export const proxyName = ({ service, url }: Pick<ProxyRequest, 'service' | 'url'>): string =>
  `${url.protocol}${service}:${portOf(url)}`;

/** Parsing a URL removes plain `..` segments, but not those that appear once a server has unescaped the path. */
export function checkStaysUnderPrefix({ pathname }: URL): void {
  const segments = pathname.replace(/%(25)*2e/gi, '.').split(/\/|%(?:25)*(?:2f|5c)/i);
  if (segments.includes('..')) throw new Error('the path has an escaped ".." segment');
}

/** The request goes out with our credentials, so it must stay under the proxy's path and leave them alone. */
export function checkProxyRequest({ url, headers }: ProxyRequest): void {
  checkStaysUnderPrefix(url);
  const reserved = Object.keys(headers).find((name) => FOR_THE_API_SERVER.test(name));
  if (reserved) throw new Error(`the ${reserved} header is not passed on by the service proxy`);
}
