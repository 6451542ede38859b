import { installCrds } from '../../../shared/install/crds.ts';
import type { Kube } from '../../../shared/kube/api.ts';
import { clusterKind, kinds } from '../../../shared/kube/kinds.ts';
import type { KubeObject } from '../../../shared/kube/object.ts';
import { type Host, onFreePort, startDaemon } from '../cluster/daemon.ts';
import type { LocalCluster } from '../cluster/index.ts';
import { createWorkspace } from '../cluster/tether.ts';
import { findPrograms } from '../programs.ts';
import { unwinding } from '../unwind.ts';
import { announceEndpoints } from './announce-endpoints.ts';
import { traefikCrds, traefikKinds } from './crds.ts';
import { allowOnlyHttp } from './http-only.ts';

/** Takes HTTPRoutes from every namespace. */
export const GATEWAY = { namespace: 'default', name: 'public' };
export const INGRESS_CLASS = 'nginx';
const GATEWAY_CLASS = 'traefik';
const CERTIFICATE = { namespace: 'kube-system', name: 'default' };

export interface TraefikOptions {
  /** A file that gets a line of JSON for each answer of 400 or more, with the address of the pod that was tried. */
  failureLog?: string;
  /** Told if it dies after the start. @default a line on stderr */
  onError?: (error: Error) => void;
  /** Abandons the start, and any installation. */
  signal?: AbortSignal;
}

export interface Traefik {
  /** Takes the requests of every route, on 127.0.0.1. */
  url: string;
  /** Serves Prometheus's `/metrics`, on 127.0.0.1. */
  metricsPort: number;
  stop(): Promise<void>;
}

/** What a cluster needs before `startTraefik`. Call it in the cluster's `prepare`. */
export async function prepareForTraefik(kube: Kube): Promise<void> {
  await allowOnlyHttp(kube);
  await installCrds(kube, traefikCrds);
  await kube.create(traefikKinds.gatewayClass, {
    metadata: { name: GATEWAY_CLASS },
    spec: { controllerName: 'traefik.io/gateway-controller' },
  });
  await kube.create(clusterKind('networking.k8s.io/v1', 'IngressClass', 'ingressclasses'), {
    metadata: { name: INGRESS_CLASS },
    spec: { controller: 'k8s.io/ingress-nginx' },
  });
}

/**
 * A real Traefik, which carries requests to the simulated pods by its own CRDs, by Gateway API, and by Ingresses
 * with ingress-nginx's annotations. Its timing and routing are at their defaults. It never outlives this process.
 */
export async function startTraefik(cluster: LocalCluster, options: TraefikOptions = {}): Promise<Traefik> {
  const { onError = (error) => process.stderr.write(`${error.message}\n`), failureLog, signal } = options;
  const { traefik: path } = await findPrograms(['traefik'], { signal });
  const workspace = await createWorkspace();
  const steps: (() => unknown)[] = [() => workspace.remove()];
  const host: Host = { workspace, onStop: (step) => steps.push(step), onError, signal };
  const stop = unwinding(steps);
  try {
    await giveCertificate(cluster);
    steps.push(announceEndpoints(cluster.kube, { kind: kinds.secret, ...CERTIFICATE }));
    const env = {
      KUBECONFIG: await cluster.kubeconfigFor('traefik', ['system:masters']),
      // Go sends everything but loopback this way.
      HTTP_PROXY: cluster.podProxy,
      HTTPS_PROXY: cluster.podProxy,
    };
    return await onFreePort((port) =>
      onFreePort(async (metricsPort) => {
        await openGateway(cluster.kube, port);
        const args = argumentsFor(port, metricsPort, failureLog);
        await startDaemon(host, { path, args, env, isReady: () => hasSeenGateway(cluster.kube) });
        return { url: `http://127.0.0.1:${port}`, metricsPort, stop };
      }),
    );
  } catch (error) {
    await stop();
    throw error;
  }
}

const argumentsFor = (port: number, metricsPort: number, failureLog?: string) => [
  '--global.checknewversion=false',
  '--global.sendanonymoususage=false',
  `--entrypoints.web.address=127.0.0.1:${port}`,
  `--entrypoints.traefik.address=127.0.0.1:${metricsPort}`,
  '--metrics.prometheus=true',
  '--providers.kubernetescrd=true',
  '--providers.kubernetesgateway=true',
  '--providers.kubernetesingressnginx=true',
  ...(failureLog
    ? [
        `--accesslog.filepath=${failureLog}`,
        '--accesslog.format=json',
        '--accesslog.filters.statuscodes=400-599',
      ]
    : []),
];

/** With no default certificate, Traefik makes an RSA key at every reload, and a busy machine falls behind. */
async function giveCertificate({ kube, authority }: LocalCluster): Promise<void> {
  const { cert, key } = await authority.issueServer();
  const metadata = CERTIFICATE;
  await kube.create(kinds.secret, { metadata, stringData: { 'tls.crt': cert, 'tls.key': key } });
  await kube.create(traefikKinds.tlsStore, {
    metadata,
    spec: { defaultCertificate: { secretName: metadata.name } },
  });
}

/** Traefik gives a listener the entry point that has the same port. */
const openGateway = (kube: Kube, port: number) =>
  kube.apply(traefikKinds.gateway, {
    metadata: GATEWAY,
    spec: {
      gatewayClassName: GATEWAY_CLASS,
      listeners: [{ name: 'web', protocol: 'HTTP', port, allowedRoutes: { namespaces: { from: 'All' } } }],
    },
  });

const hasSeenGateway = async (kube: Kube) =>
  (await kube.get<KubeObject & { status?: object }>({ kind: traefikKinds.gateway, ...GATEWAY }))?.status;
