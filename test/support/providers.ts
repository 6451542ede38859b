import { measure } from '../../shared/analysis/providers/index.ts';
import { judgeEvidence } from '../../shared/analysis/verdict.ts';
import { metricSchema } from '../../shared/api/argo/metric.ts';
import type { Ports } from '../../shared/plan/controller.ts';
import type { Settings } from '../../shared/plan/settings.ts';
import { serve } from './http-server.ts';

export const NOON = new Date('2026-03-01T12:00:00Z');

export interface World {
  /** By `namespace/name`. */
  secrets?: Record<string, Record<string, string>>;
  settings?: Partial<Settings>;
  kube?: Ports['kube'];
  signal?: AbortSignal;
  spend?: Ports['spend'];
}

/** As under `towpath run`. The allow-list keeps a mistaken test, or a vendor's default address, on loopback. */
export function portsFor({ secrets = {}, settings = {}, kube, signal, spend }: World = {}): Ports {
  const get = async ({ namespace, name }: { namespace: string; name: string }) => {
    const secret = secrets[`${namespace}/${name}`];
    const encoded = Object.entries(secret ?? {}).map(([key, text]) => [
      key,
      Buffer.from(text).toString('base64'),
    ]);
    return secret && { data: Object.fromEntries(encoded) };
  };
  return {
    spend,
    kube: kube ?? ({ get } as any),
    signal: signal ?? new AbortController().signal,
    settings: {
      cluster: { signIn: 'kubeconfig', path: '' },
      scope: {},
      table: '',
      queues: {},
      ...settings,
      outbound: { allow: ['127.0.0.1'], ...settings.outbound },
    },
  };
}

/** One measurement of a metric, with the phase that its conditions give it. */
export async function measured(fields: object, world: World = {}, request: object = {}): Promise<any> {
  const metric = metricSchema.parse({ name: 'check', ...fields });
  const run = { name: 'run', namespace: 'shop', uid: '1' };
  const reading = await measure({ metric, run, now: NOON, ...request }, portsFor(world));
  return reading.kind === 'result' ? { ...reading, ...judgeEvidence(metric, reading, NOON) } : reading;
}

/** Gives `serve`, for servers that stop when the test ends. */
export function useServers(): typeof serve {
  const running: { stop(): Promise<void> }[] = [];
  afterEach(() => Promise.all(running.splice(0).map((server) => server.stop())));
  return async (...args) => {
    const server = await serve(...args);
    running.push(server);
    return server;
  };
}

/** An answer for `serve` with a status and a body of text. */
export const answering =
  (
    status: number,
    body: string | Buffer = '',
    headers: Record<string, string> = {},
  ): Parameters<typeof serve>[0] =>
  (_request, response) =>
    response.writeHead(status, headers).end(body);

export const queryOf = ({ url = '' }: { url?: string }) =>
  Object.fromEntries(new URL(url, 'http://127.0.0.1').searchParams);

export const formOf = ({ body }: { body: string }) => Object.fromEntries(new URLSearchParams(body));
