import { z } from 'zod';
import { endpoint, type Reply } from '../../http/message.ts';
import { evaluate } from '../expr/index.ts';
import { decimal, parseFloat64 } from './numbers.ts';
import { oauth2Headers, oauth2Problem } from './oauth2.ts';
import { type ConfigOf, type Context, durationMs, type Provider } from './provider.ts';
import { formPost, headersOf, jsonOf, parseReply, queryError } from './replies.ts';

type Config = ConfigOf<'prometheus'>;

const SERVER = 'Prometheus';
const DEFAULT_TIMEOUT_SECONDS = 30;

const sample = z.tuple([z.number(), z.string()]).transform(([, text]) => parseFloat64(text));
const failure = z.object({ status: z.literal('error'), errorType: z.string(), error: z.string() });
const success = z.object({
  status: z.literal('success'),
  warnings: z.array(z.string()).nullish(),
  data: z.discriminatedUnion('resultType', [
    z.object({ resultType: z.literal('scalar'), result: sample }),
    z.object({
      resultType: z.literal('vector'),
      result: z.array(z.object({ value: sample })).transform((all) => all.map(({ value }) => value)),
    }),
    z.object({
      resultType: z.literal('matrix'),
      result: z
        .array(z.object({ values: z.array(sample) }))
        .transform((all) => all.flatMap(({ values }) => values)),
    }),
  ]),
});

export const prometheus: Provider<Config> = {
  problem(config) {
    if (!config.query) return 'query is required';
    if ((config.timeout ?? 0) < 0) return 'timeout must not be negative';
    if (config.authentication?.sigv4?.profile) {
      return 'authentication.sigv4.profile names an AWS profile, and Towpath has none: remove it, or use roleArn';
    }
    if (wantsSigv4(config) && config.authentication?.oauth2?.tokenUrl) return 'use sigv4 or oauth2, not both';
    return oauth2Problem(config);
  },

  metadata: ({ query = '' }) => ({ ResolvedPrometheusQuery: query }),

  async measure(config, context) {
    const reply = await ask(config, context);
    const refused = reply.status === 200 ? undefined : failure.safeParse(jsonOf(reply)).data;
    if (refused) throw queryError(SERVER, `${refused.errorType}: ${refused.error}`);
    const { data, warnings } = parseReply(SERVER, reply, success);
    const { result } = data;
    return {
      kind: 'result',
      result,
      value: Array.isArray(result) ? `[${result.map(decimal).join(',')}]` : decimal(result),
      ...(warnings?.length && { metadata: { warnings: warnings.map((each) => `"${each}"`).join(', ') } }),
    };
  },
};

const wantsSigv4 = ({ authentication }: Config) => Object.values(authentication?.sigv4 ?? {}).some(Boolean);

async function ask(config: Config, context: Context): Promise<Reply> {
  const address = config.address || context.settings.outbound?.prometheusAddress;
  if (!address) throw new Error('The metric has no address, and outbound.prometheusAddress is not set');
  const path = config.rangeQuery ? '/api/v1/query_range' : '/api/v1/query';
  const form = { query: config.query ?? '', ...times(config, context.now) };
  const headers = { ...headersOf(config.headers), ...(await oauth2Headers(config, context)) };
  const options = {
    insecure: config.insecure,
    timeoutMs: (config.timeout || DEFAULT_TIMEOUT_SECONDS) * 1000,
  };

  const post = { url: endpoint(address, path), ...formPost(form, headers) };
  if (wantsSigv4(config)) {
    const { signedHeaders } = await import('./sigv4.ts');
    const signed = await signedHeaders(post, config.authentication?.sigv4 ?? {}, context);
    return context.send({ ...post, ...options, headers: signed });
  }
  const reply = await context.send({ ...post, ...options });
  // Some proxies in front of Prometheus let only GET through.
  if (![403, 405, 501].includes(reply.status)) return reply;
  return context.send({ url: endpoint(address, path, Object.entries(form)), headers, ...options });
}

function times({ rangeQuery }: Config, now: Date): Record<string, string> {
  const seconds = (ms: number) => String(ms / 1000);
  if (!rangeQuery) return { time: seconds(now.getTime()) };
  return {
    start: seconds(timeOf('rangeQuery.start', rangeQuery.start, now)),
    end: seconds(timeOf('rangeQuery.end', rangeQuery.end, now)),
    step: seconds(durationMs('rangeQuery.step', rangeQuery.step)),
  };
}

function timeOf(field: string, source: string | undefined, now: Date): number {
  try {
    const time = evaluate(source ?? '', {}, { now });
    if (time instanceof Date) return time.getTime();
  } catch (cause) {
    throw new Error(`${field}: ${(cause as Error).message}`, { cause });
  }
  throw new Error(`${field} must give a time, such as now() - duration("5m")`);
}
