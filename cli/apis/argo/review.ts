import { BlockList, isIP } from 'node:net';
import {
  hasUnknownPlugin,
  providerProblem,
  providerWarning,
} from '../../../shared/analysis/providers/index.ts';
import { analysisTemplateSchema, type Argument, type Metric } from '../../../shared/api/argo/analysis.ts';
import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { rolloutSchema } from '../../../shared/api/argo/rollout.ts';
import { addressProblem } from '../../../shared/http/addresses.ts';
import { routeTo } from '../../../shared/http/route.ts';
import type { Kind, KubeObject } from '../../../shared/kube/object.ts';
import { unsupported } from '../../../shared/traffic/routers.ts';
import type { Finding, Surroundings } from '../api.ts';

const SUBSCRIPTION = 'notifications.argoproj.io/subscri';
const PLACEHOLDER = /\{\{\s*args\.([^\s}]+)\s*\}\}/g;
const OVERRIDE = 'Map it to an address that Lambda can reach, in outbound.overrides';

const PRIVATE = new BlockList();
PRIVATE.addSubnet('10.0.0.0', 8);
PRIVATE.addSubnet('100.64.0.0', 10);
PRIVATE.addSubnet('172.16.0.0', 12);
PRIVATE.addSubnet('192.168.0.0', 16);

export async function review(kind: Kind, object: KubeObject, surroundings: Surroundings): Promise<Finding[]> {
  if (kind === argoKinds.rollout) return [...subscriptions(object), ...routerPlugins(object)];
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

const subscriptions = ({ metadata }: KubeObject): Finding[] =>
  Object.keys(metadata.annotations ?? {})
    .filter((key) => key.startsWith(SUBSCRIPTION))
    .map((key) => ({
      level: 'warning',
      message: `${key} will notify nobody`,
      fix: "Send Towpath's transition events on from EventBridge",
    }));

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

/** Judges by the name alone: nothing is looked up in DNS, or dialled. */
async function reviewAddress(
  address: string,
  signsIn: boolean,
  { reads, settings }: Surroundings,
): Promise<Finding | undefined> {
  const [origin = ''] = /^[^/]*(\/\/[^/?#]*)?/.exec(address) ?? [];
  if (origin.includes('{{')) return { level: 'unchecked', message: 'its address comes from an argument' };
  if (!/^https?:/i.test(origin) || !URL.canParse(origin))
    return { level: 'problem', message: 'its address is not an http or https URL' };

  const url = new URL(origin);
  const route = await routeTo(url, reads, settings).catch((error: Error) => error);
  if (route instanceof Error) return { level: 'problem', message: route.message };
  if (route.via === 'override') return undefined;
  if (route.via === 'proxy') {
    const message = `${url.origin} is reached through the API server's service proxy`;
    return signsIn
      ? { level: 'problem', message: `${message}, which cannot carry its credentials`, fix: OVERRIDE }
      : { level: 'ok', message: `${message}, so the control plane must be able to reach that port` };
  }

  const host = url.hostname.replace(/^\[|\]$/g, '').replace(/^localhost$/, '127.0.0.1');
  const refusal = isIP(host) ? addressProblem(host, { allowLoopback: false }) : undefined;
  if (refusal) return { level: 'problem', message: refusal, fix: OVERRIDE };
  if (isIP(host) ? PRIVATE.check(host) : /\.(local|internal)$/.test(host))
    return {
      level: 'warning',
      message: `${url.origin} is a private address`,
      fix: 'Deploy in its VPC with the network prop, or map it in outbound.overrides',
    };
  if (!isIP(host) && (!host.includes('.') || (url.port && host.split('.').length === 2)))
    return {
      level: 'warning',
      message: `${url.origin} looks like a Service, and none of that name was found`,
      fix: 'Write it as name.namespace.svc, or map it in outbound.overrides',
    };
  return undefined;
}
