import { z } from 'zod';
import { endpoint, type Reply } from '../../http/message.ts';
import { evaluate } from '../expr/index.ts';
import { authenticationProblem, authorizationFor, wantsSigv4 } from './authentication.ts';
import { decimal, parseFloat64 } from './numbers.ts';
import { type ConfigOf, durationMs, type Provider, type ProviderContext } from './provider.ts';
import { formPost, headersOf, jsonOf, parseReply, queryError } from './replies.ts';

type Config = ConfigOf<'prometheus'>;

const SERVER = 'Prometheus';
const DEFAULT_TIMEOUT_SECONDS = 30;

/** Regional, FIPS, dual-stack and VPC endpoints. Anyone can own other names under amazonaws.com. */
const MANAGED_PROMETHEUS =
  /^https:\/\/(?:vpce-[\w-]+\.)?aps-workspaces(?:-fips)?\.([a-z]{2}(?:-[a-z]+)+-\d+)\.(?:(?:vpce\.)?amazonaws\.com(?:\.cn)?|api\.aws)$/;

/** Absent for any other host, which gets no signature: it could use one to query AWS as us. */
const managedRegion = (address: string) =>
  URL.canParse(address) ? MANAGED_PROMETHEUS.exec(new URL(address).origin)?.[1] : undefined;

/** Go servers write an empty list as null. */
const listOf = <T>(item: z.ZodType<T>) =>
  z
    .array(item)
    .nullish()
    .transform((all) => all ?? []);

const sample = z.tuple([z.number(), z.string()]).transform(([, text]) => parseFloat64(text));
const noHistograms = z.never('native histograms are not numbers').optional();
const failure = z.object({ status: z.literal('error'), errorType: z.string(), error: z.string() });
const success = z.object({
  status: z.literal('success'),
  warnings: listOf(z.string()),
  isPartial: z.boolean().optional(),
  data: z.discriminatedUnion('resultType', [
    z.object({ resultType: z.literal('scalar'), result: sample }),
    z.object({
      resultType: z.literal('vector'),
      result: listOf(z.object({ histogram: noHistograms, value: sample })).transform((all) =>
        all.map(({ value }) => value),
      ),
    }),
    z.object({
      resultType: z.literal('matrix'),
      result: listOf(z.object({ histograms: noHistograms, values: listOf(sample) })).transform((all) =>
        all.flatMap(({ values }) => values),
      ),
    }),
  ]),
});

export const prometheus: Provider<Config> = {
  problem(config) {
    if (!config.query) return 'query is required';
    if ((config.timeout ?? 0) < 0) return 'timeout must not be negative';
    return (managedRegion(config.address ?? '') && signingProblem(config)) || authenticationProblem(config);
  },

  ignored: (config) =>
    wantsSigv4(config) && config.address && !managedRegion(config.address)
      ? 'authentication.sigv4 has no effect, since only Amazon Managed Service for Prometheus gets a signature'
      : undefined,

  metadata: ({ query = '' }) => ({ ResolvedPrometheusQuery: query }),

  async measure(config, context) {
    const reply = await ask(config, context);
    const refused = reply.status === 200 ? undefined : failure.safeParse(jsonOf(reply)).data;
    if (refused) throw queryError(SERVER, `${refused.errorType}: ${refused.error}`);
    const { data, warnings, isPartial } = parseReply(SERVER, reply, success);
    const { result } = data;
    return {
      kind: 'result',
      result,
      // The query engine marks its own remarks. Any other warning is a store that did not answer, as with Thanos.
      partial:
        warnings.find((each) => !/^PromQL (info|warning)/.test(each)) ??
        (isPartial ? 'the server marked its reply as partial' : undefined),
      value: Array.isArray(result) ? `[${result.map(decimal).join(',')}]` : decimal(result),
      ...(warnings.length > 0 && { metadata: { warnings: warnings.map((each) => `"${each}"`).join(', ') } }),
    };
  },
};

function signingProblem(config: Config): string | undefined {
  const { sigv4, oauth2, basicAuth } = config.authentication ?? {};
  if (sigv4?.profile) {
    return 'authentication.sigv4.profile names an AWS profile, and Towpath has none: remove it, or use roleArn';
  }
  const hasOther = oauth2?.tokenUrl || basicAuth?.password;
  return wantsSigv4(config) && hasOther ? 'use sigv4 or another authentication, not both' : undefined;
}

async function ask(config: Config, context: ProviderContext): Promise<Reply> {
  const address = config.address || context.settings.outbound?.prometheusAddress;
  if (!address) throw new Error('The metric has no address, and outbound.prometheusAddress is not set');
  const path = config.rangeQuery ? '/api/v1/query_range' : '/api/v1/query';
  const form = { query: config.query ?? '', ...times(config, context.now) };
  const headers = { ...headersOf(config.headers), ...(await authorizationFor(config, context)) };
  const options = {
    insecure: config.insecure,
    timeoutMs: (config.timeout || DEFAULT_TIMEOUT_SECONDS) * 1000,
  };

  const post = { url: endpoint(address, path), ...formPost(form, headers) };
  const region = wantsSigv4(config) && managedRegion(post.url.origin);
  if (region) {
    const problem = signingProblem(config);
    if (problem) throw new Error(problem);
    const { signedHeaders } = await import('./sigv4.ts');
    const signed = await signedHeaders(post, region, config.authentication?.sigv4 ?? {}, context);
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
