import { createHash } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import type { z } from 'zod';
import { type HttpRequest, send } from '../../../shared/http/client.ts';
import type { Reply } from '../../../shared/http/message.ts';
import type { Settings } from '../../../shared/plan/settings.ts';
import { ChartError } from './chart.ts';
import { limits, MIB } from './limits.ts';

export type Get = (url: URL, options?: Pick<HttpRequest, 'headers' | 'maxBytes'>) => Promise<Reply>;

export const fetchFailure = (message: string): ChartError => new ChartError('ChartFetchFailure', message);

/** The release function has no right to the API server's service proxy, so no host is taken for a Service. */
const noCluster = {
  get: async () => undefined,
  proxy: async (): Promise<never> => {
    throw fetchFailure('a Service in the cluster cannot be reached: map its address in outbound.overrides');
  },
};

/** The guarded client, with one time limit for all the requests made through it. */
export function clientFor(settings: Settings): Get {
  const signal = AbortSignal.timeout(limits.fetchMs);
  return (url, options) =>
    send({ url, ...options }, { kube: noCluster, settings, signal }).catch((error: Error) => {
      throw error.cause instanceof ChartError ? error.cause : fetchFailure(error.message);
    });
}

/** Leaves out the password and the query, which may be secret. */
export const shown = (url: URL): string => url.origin + url.pathname;

export function bodyOf({ status, body }: Reply, url: URL): Buffer {
  if (status === 200) return body;
  const advice = [401, 403].includes(status) ? ': the credentials are missing or wrong' : '';
  throw fetchFailure(`${shown(url)} answered ${status}${advice}`);
}

/** `digest` is `algorithm:hex`, or SHA-256 in bare hex. */
export function checkDigest(content: Buffer, digest: string, url: URL): void {
  const algorithm = digest.startsWith('sha512:') ? 'sha512' : 'sha256';
  const actual = createHash(algorithm).update(content).digest('hex');
  if (actual === digest.replace(`${algorithm}:`, '').toLowerCase()) return;
  throw fetchFailure(`${shown(url)} has the digest ${algorithm}:${actual}, but was published as ${digest}`);
}

/** What is not gzip may be a proxy's error page, so that fault can pass. */
export async function checkArchive(archive: Buffer): Promise<void> {
  await promisify(gunzip)(archive, { maxOutputLength: limits.expandedBytes }).catch(
    ({ code, message }: NodeJS.ErrnoException) => {
      if (code !== 'ERR_BUFFER_TOO_LARGE') throw fetchFailure(`the archive is not gzip: ${message}`);
      const problem = `the archive expands to more than the limit of ${limits.expandedBytes / MIB} MiB`;
      throw new ChartError('BrokenChartSpec', problem);
    },
  );
}

export function readJson<T>(schema: z.ZodType<T>, reply: Reply, url: URL, what: string): T {
  const text = bodyOf(reply, url).toString();
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    throw fetchFailure(`${shown(url)} did not answer with ${what}`);
  }
}
