import type { Reads } from '../kube/api.ts';
import { kinds } from '../kube/kinds.ts';
import { checkStaysUnderPrefix, portOf } from '../kube/proxy.ts';
import { endpoint } from './message.ts';
import type { Outbound } from './outbound.ts';

/** The settings that decide where a request goes. */
export interface RouteSettings {
  outbound?: Outbound;
  argoNamespace?: string;
}

export const argoNamespaceOf = ({ argoNamespace = 'argo-rollouts' }: RouteSettings): string => argoNamespace;

export interface ServiceName {
  namespace: string;
  service: string;
}

/** How a URL is reached. */
export type HttpRoute =
  { via: 'network' | 'override'; url: URL } | ({ via: 'proxy'; url: URL } & ServiceName);

const CLUSTER_SUFFIX = /\.svc(\.cluster(\.local)?)?$/;
const SERVICE_NAME = /^([a-z][a-z\d-]*)(?:\.([a-z\d-]+))?$/;

/** Applies the operator's overrides, then the allow-list, which therefore need not repeat them. */
export async function routeTo(
  url: URL,
  reads: Pick<Reads, 'get'>,
  settings: RouteSettings,
): Promise<HttpRoute> {
  const override = overrideFor(url, settings);
  if (override) return { via: 'override', url: override };

  const name = await serviceAt(url, reads, settings);
  const host = name ? `${name.service}.${name.namespace}.svc.cluster.local` : hostOf(url);
  const { allow } = settings.outbound ?? {};
  if (allow && !allow.some((pattern) => matches(pattern, host, portOf(url)))) {
    throw new Error(`${host}:${portOf(url)} is not on the operator's allow-list (outbound.allow)`);
  }
  return name ? { via: 'proxy', url, ...name } : { via: 'network', url };
}

const hostOf = (url: URL): string => url.hostname.replace(/\.$/, '');

function matches(pattern: string, host: string, port: number): boolean {
  const wanted = pattern.toLowerCase();
  return [host, `${host}:${port}`].some((each) =>
    wanted.startsWith('*.') ? each.endsWith(wanted.slice(1)) : each === wanted,
  );
}

/** The Service that a host would name in the pod of Argo's controller, if there were such a Service. */
function asServiceName(url: URL, settings: RouteSettings): ServiceName | undefined {
  const [, service, namespace = argoNamespaceOf(settings)] =
    SERVICE_NAME.exec(hostOf(url).replace(CLUSTER_SUFFIX, '')) ?? [];
  return service && service !== 'localhost' ? { service, namespace } : undefined;
}

/** `prometheus.monitoring` looks like `example.com`. As in a pod, it is a Service if there is one of that name. */
async function serviceAt(url: URL, reads: Pick<Reads, 'get'>, settings: RouteSettings) {
  const name = asServiceName(url, settings);
  if (CLUSTER_SUFFIX.test(hostOf(url))) {
    if (name) return name;
    throw new Error(
      `${url.host} names one pod, and the service proxy reaches only Services. ` +
        'Name the Service, or map this address to another in outbound.overrides',
    );
  }
  const found =
    name && (await reads.get({ kind: kinds.service, namespace: name.namespace, name: name.service }));
  return found && name;
}

function overrideFor(url: URL, settings: RouteSettings): URL | undefined {
  const identity = (each: URL) => {
    const name = asServiceName(each, settings);
    return `${each.protocol}${name ? `${name.service}.${name.namespace}` : hostOf(each)}:${portOf(each)}`;
  };
  const entries = Object.entries(settings.outbound?.overrides ?? {});
  const [, base] = entries.find(([from]) => identity(new URL(from)) === identity(url)) ?? [];
  if (!base) return undefined;
  checkStaysUnderPrefix(url);
  const target = endpoint(base, url.pathname);
  target.search = url.search;
  return target;
}

/** Says which path was tried and what to change. It leaves out the URL's path and query, which may hold secrets. */
export function explainFailure(asked: URL, route: HttpRoute, cause: string): string {
  switch (route.via) {
    case 'proxy':
      return (
        `Request to ${asked.origin} through the API server's service proxy ` +
        `(Service ${route.namespace}/${route.service}, port ${portOf(asked)}) failed: ${cause}. ` +
        'The proxy needs a ready pod on a port that the control plane can reach, and it drops Authorization. ' +
        'Where that cannot work, map this address to one that Towpath can reach in outbound.overrides'
      );
    case 'override':
      return `Request to ${asked.origin} by way of ${route.url.origin} (outbound.overrides) failed: ${cause}`;
    case 'network':
      return (
        `Direct request to ${asked.origin} failed: ${cause}` +
        (/ENOTFOUND|EAI_AGAIN/.test(cause)
          ? '. If it means a Service, write it as name.namespace.svc; or map it in outbound.overrides'
          : '')
      );
  }
}
