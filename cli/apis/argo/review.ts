import {
  hasUnknownPlugin,
  providerProblem,
  providerWarning,
} from '../../../shared/analysis/providers/index.ts';
import { analysisTemplateSchema, type Argument, type Metric } from '../../../shared/api/argo/analysis.ts';
import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { rolloutSchema } from '../../../shared/api/argo/rollout.ts';
import type { Kind, KubeObject } from '../../../shared/kube/object.ts';
import { unsupported } from '../../../shared/traffic/routers.ts';
import { reviewAddress } from '../addresses.ts';
import type { Finding, Surroundings } from '../api.ts';

const PLACEHOLDER = /\{\{\s*args\.([^\s}]+)\s*\}\}/g;

export async function review(kind: Kind, object: KubeObject, surroundings: Surroundings): Promise<Finding[]> {
  if (kind === argoKinds.rollout) return routerPlugins(object);
  // An AnalysisRun has these two fields as a template does.
  const { metrics, args } = (object.spec ?? {}) as { metrics?: unknown; args?: unknown };
  const spec = analysisTemplateSchema.shape.spec.safeParse({ metrics, args }).data;
  const reviews = (spec?.metrics ?? []).map(async (metric) =>
    (await reviewMetric(metric, spec?.args ?? [], surroundings)).map((finding) => ({
      ...finding,
      message: `metric "${metric.name}": ${finding.message}`,
    })),
  );
  return (await Promise.all(reviews)).flat();
}

/** The planner gets to these last, so a missing Service would hide them. */
function routerPlugins(object: KubeObject): Finding[] {
  const routing = rolloutSchema.safeParse(object).data?.spec.strategy?.canary?.trafficRouting;
  const problem = routing && unsupported(routing);
  return problem ? [{ level: 'problem', message: `spec.strategy.canary.trafficRouting.${problem}` }] : [];
}

async function reviewMetric(
  metric: Metric,
  args: Argument[],
  surroundings: Surroundings,
): Promise<Finding[]> {
  // With arguments yet to be put in, only a plugin's name is sure to be as it will be.
  const isFinal = !JSON.stringify(metric).includes('{{');
  const problem = metric.provider.job ? undefined : providerProblem(metric);
  if (problem && (isFinal || hasUnknownPlugin(metric))) return [{ level: 'problem', message: problem }];

  const { prometheus, web, wavefront, graphite, skywalking, kayenta } = metric.provider;
  const address =
    web?.url ??
    (prometheus ?? graphite ?? skywalking ?? kayenta)?.address ??
    (wavefront && `https://${wavefront.address}`);
  const fallback = prometheus && surroundings.settings.outbound?.prometheusAddress;
  if (prometheus && !address && !fallback)
    return [
      {
        level: 'problem',
        message: 'it has no address',
        fix: 'Give it one, or set outbound.prometheusAddress',
      },
    ];

  const { headers = [], authentication = {} } = prometheus ?? web ?? {};
  const signsIn =
    Object.keys(authentication).length > 0 || headers.some(({ key }) => /^authorization$/i.test(key));
  const withDefaults = (text: string) =>
    text.replace(
      PLACEHOLDER,
      (whole, name) => args.find((argument) => argument.name === name)?.value ?? whole,
    );
  const chosen = address || fallback;
  const finding = chosen && (await reviewAddress(withDefaults(chosen), signsIn, surroundings));
  const ignored = isFinal && providerWarning(metric);
  return [
    ...(finding ? [finding] : []),
    ...(ignored ? [{ level: 'warning' as const, message: ignored }] : []),
  ];
}
