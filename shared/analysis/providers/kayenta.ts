import { z } from 'zod';
import { endpoint } from '../../http/message.ts';
import { type ConfigOf, durationMs, type Provider, type ProviderContext, type Reading } from './provider.ts';
import { jsonPost, parseReply, quoted } from './replies.ts';

type Config = ConfigOf<'kayenta'>;
type Scope = Config['scopes'][number]['controlScope'];

const SERVER = 'Kayenta';
const POLL_MS = 15_000;
const timeoutMs = 15_000;

/** An id goes into a path. */
const id = z.string().regex(/^\w[\w.-]*$/);
const configs = z.array(z.object({ id: z.string(), name: z.string() }));
const execution = z.object({
  complete: z.boolean(),
  status: z.string().nullish(),
  result: z.object({ judgeResult: z.object({ score: z.object({ score: z.number() }) }).nullish() }).nullish(),
});

export const kayenta: Provider<Config> = {
  problem({ scopes, lookback }, { interval }) {
    for (const { name, controlScope: control, experimentScope: experiment } of scopes) {
      const lopsided = (['start', 'end'] as const).find((edge) => !control[edge] !== !experiment[edge]);
      if (lopsided)
        return `scope ${name} must give ${lopsided} for both control and experiment, or for neither`;
      if (!control.start && !lookback && !interval)
        return `scope ${name} needs a start, lookback or an interval`;
    }
    return undefined;
  },

  async measure(config, context) {
    const running = context.inProgress?.metadata?.canaryExecutionId;
    const canaryExecutionId = running ?? (await begin(config, context));
    const verdict = running ? await verdictOf(running, config, context) : undefined;
    const resumeAt = new Date(context.now.getTime() + POLL_MS);
    return { ...(verdict ?? { kind: 'pending', resumeAt }), metadata: { canaryExecutionId } };
  },
};

async function begin(config: Config, context: ProviderContext): Promise<string> {
  const { address, application, canaryConfigName, configurationAccountName } = config;
  const where = { application, configurationAccountName };
  const listing = await context.send({
    url: endpoint(address, '/canaryConfig', Object.entries(where)),
    timeoutMs,
  });
  const found = parseReply(SERVER, listing, configs).find(({ name }) => name === canaryConfigName);
  if (!found) throw new Error(`${SERVER} has no canary config named ${canaryConfigName} for ${application}`);

  const { metricsAccountName, storageAccountName } = config;
  const accounts = Object.entries({ ...where, metricsAccountName, storageAccountName });
  const span = ({ scope, region, step, start, end }: Scope) => ({
    scope,
    location: region,
    step,
    start: start || defaultStart(config, context),
    end: end || context.now.toISOString(),
  });
  const scopes = config.scopes.map(({ name, controlScope, experimentScope }) => [
    name,
    { controlScope: span(controlScope), experimentScope: span(experimentScope) },
  ]);
  const reply = await context.send({
    url: endpoint(address, `/canary/${segment(found.id)}`, accounts),
    ...jsonPost({ scopes: Object.fromEntries(scopes) as unknown, thresholds: config.threshold }),
    timeoutMs,
  });
  return parseReply(SERVER, reply, z.object({ canaryExecutionId: id })).canaryExecutionId;
}

function defaultStart({ lookback }: Config, { run, metric, now }: ProviderContext): string {
  if (!lookback) return new Date(now.getTime() - durationMs('interval', metric.interval)).toISOString();
  if (run.startedAt) return run.startedAt;
  throw new Error('lookback needs the time at which the run started');
}

async function verdictOf(
  executionId: string,
  config: Config,
  { send }: ProviderContext,
): Promise<Reading | undefined> {
  const reply = await send({ url: endpoint(config.address, `/canary/${segment(executionId)}`), timeoutMs });
  const { complete, status, result } = parseReply(SERVER, reply, execution);
  if (!complete) return undefined;
  if (!result?.judgeResult) throw new Error(`${SERVER} finished with no score: ${quoted(status ?? '')}`);
  const score = Math.trunc(result.judgeResult.score.score);
  const { pass, marginal } = config.threshold;
  const shortfall = score >= marginal ? 'Inconclusive' : 'Failed';
  return { kind: 'verdict', phase: score >= pass ? 'Successful' : shortfall, value: String(score) };
}

function segment(text: string): string {
  if (id.safeParse(text).success) return text;
  throw new Error(`${JSON.stringify(text)} is not a Kayenta id`);
}
