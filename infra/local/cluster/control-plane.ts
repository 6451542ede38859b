import { access, writeFile } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { get } from 'node:https';
import { join } from 'node:path';
import type { Kube } from '../../../shared/kube/api.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { SERVICE_RANGE } from './addresses.ts';
import type { Authority } from './credentials.ts';
import { onFreePort, startDaemon, type Host } from './daemon.ts';

// etcd has no sign-in, so it listens on Unix sockets in the private workspace. It wants their names to
// look like host:port.
const ETCD_SOCKET = 'localhost:1';
const ETCD_URL = `unix://${ETCD_SOCKET}`;
const ETCD_PEER_URL = 'unix://localhost:2';

const CONTROLLERS = [
  'deployment',
  'disruption',
  'endpoints', // The service proxy reads Endpoints, not EndpointSlices.
  'endpointslice',
  'garbage-collector',
  'job',
  'namespace',
  'replicaset',
  'serviceaccount',
  'serviceaccount-token',
  'statefulset',
];

/** Without it, the server drops a StatefulSet's `maxUnavailable`. */
const MAX_UNAVAILABLE = 'MaxUnavailableStatefulSet=true';

export const startEtcd = (host: Host, path: string): Promise<unknown> =>
  startDaemon(host, {
    path,
    args: [
      '--data-dir=etcd',
      `--listen-client-urls=${ETCD_URL}`,
      `--advertise-client-urls=${ETCD_URL}`,
      `--listen-peer-urls=${ETCD_PEER_URL}`,
      `--initial-advertise-peer-urls=${ETCD_PEER_URL}`,
      `--initial-cluster=default=${ETCD_PEER_URL}`,
      '--enable-grpc-gateway=false',
      '--unsafe-no-fsync',
      // A lone member still waits to be elected, and an API server that finds no leader backs off for a second.
      '--heartbeat-interval=20',
      '--election-timeout=100',
      // Without this, a watch with no resourceVersion fails with "Too large resource version" after 3 s.
      // Each notice goes to every watch, so more frequent ones keep an idle cluster busy.
      '--experimental-watch-progress-notify-interval=1s',
    ],
    isReady: () => access(join(host.workspace.directory, ETCD_SOCKET)).then(() => true),
  });

export async function startApiServer(host: Host, path: string, authority: Authority, flags: string[]) {
  const server = await authority.issueServer();
  const files = { 'ca.crt': authority.cert, 'server.crt': server.cert, 'server.key': server.key };
  for (const [name, text] of Object.entries(files))
    await writeFile(join(host.workspace.directory, name), text);

  return onFreePort(async (port) => {
    const url = `https://127.0.0.1:${port}`;
    const args = [
      '--bind-address=127.0.0.1',
      `--secure-port=${port}`,
      '--advertise-address=127.0.0.1',
      '--endpoint-reconciler-type=none',
      `--etcd-servers=${ETCD_URL}`,
      `--service-cluster-ip-range=${SERVICE_RANGE}`,
      '--tls-cert-file=server.crt',
      '--tls-private-key-file=server.key',
      '--client-ca-file=ca.crt',
      '--service-account-issuer=https://kubernetes.default.svc',
      '--service-account-key-file=server.key',
      '--service-account-signing-key-file=server.key',
      '--authorization-mode=RBAC',
      '--enable-admission-plugins=OwnerReferencesPermissionEnforcement',
      // It adds a finalizer to volume claims that no controller here would remove.
      '--disable-admission-plugins=StorageObjectInUseProtection',
      // Streamed lists need etcd 3.4.31, and with them on, an older etcd fails every watch from version 0.
      `--feature-gates=WatchList=false,${MAX_UNAVAILABLE}`,
      '--profiling=false',
      ...flags,
    ];
    const start = () => startDaemon(host, { path, args, isReady: () => answersReady(url, authority.cert) });
    let kill = await start();
    async function restart(): Promise<void> {
      await kill();
      kill = await start();
    }
    return { url, restart };
  });
}

export const startControllerManager = (
  host: Host,
  path: string,
  kubeconfig: string,
  kube: Kube,
): Promise<unknown> =>
  startDaemon(host, {
    path,
    args: [
      `--kubeconfig=${kubeconfig}`,
      `--controllers=${CONTROLLERS.map((name) => `${name}-controller`).join(',')}`,
      '--service-account-private-key-file=server.key',
      '--root-ca-file=ca.crt',
      `--feature-gates=${MAX_UNAVAILABLE}`,
      '--secure-port=0',
      '--leader-elect=false',
      '--kube-api-qps=1000',
      '--kube-api-burst=2000',
    ],
    // It serves no health check with its port off. This account is its first work, and pods need it.
    isReady: () => kube.get({ kind: kinds.serviceAccount, namespace: 'default', name: 'default' }),
  });

async function answersReady(url: string, ca: string): Promise<boolean> {
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    get(`${url}/readyz`, { ca, agent: false, signal: AbortSignal.timeout(5000) }, resolve).on(
      'error',
      reject,
    );
  });
  return response.resume().statusCode === 200;
}
