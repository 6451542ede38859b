import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { Kube } from '../../../shared/kube/api.ts';
import { connect } from '../../../shared/kube/connect.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { findPrograms } from '../programs.ts';
import { unwinding } from '../unwind.ts';
import { enableAudit, readAudit, type AuditEvent } from './audit.ts';
import { ANNOTATION_PREFIX, type PodScript } from './behaviour.ts';
import { startApiServer, startControllerManager, startEtcd } from './control-plane.ts';
import { createAuthority, kubeconfigOf, type Authority } from './credentials.ts';
import type { Host } from './daemon.ts';
import { Kubelet } from './kubelet.ts';
import { startPodNetwork } from './pod-network.ts';
import { createWorkspace } from './tether.ts';
import { startTunnel, type PodRoute } from './tunnel.ts';

export interface LocalClusterOptions {
  /** Added after our own flags. */
  apiServerFlags?: string[];
  /** Record every request, for `requests()`. @default false */
  audit?: boolean;
  /**
   * Runs before the controller manager starts. Install CRDs here: the garbage collector
   * takes up to 30 s to notice a kind that is added later.
   */
  prepare?: (kube: Kube) => Promise<unknown>;
  podScript?: PodScript;
  /** Told when a program dies after the start, or the kubelet cannot write. @default a line on stderr */
  onError?: (error: Error) => void;
  /** Abandons the start, and any installation. Needed by a caller that handles SIGINT itself. */
  signal?: AbortSignal;
}

export interface LocalCluster {
  /** The API server, on 127.0.0.1. */
  url: string;
  /** Signs the API server's certificate and those of its users. */
  authority: Authority;
  /** The path of an administrator's kubeconfig. */
  kubeconfig: string;
  /** An administrator's client. */
  kube: Kube;
  /** The path of a kubeconfig for a user who has only the rights that RBAC gives. `server` stands in for `url`. */
  kubeconfigFor(user: string, groups?: string[], server?: string): Promise<string>;
  /** Kills the API server, and resolves when a new one is ready at the same address. */
  restartApiServer(): Promise<void>;
  /** Lets a local server answer for pods, through the pod and service proxies. Returns the undo. */
  servePods(route: PodRoute): () => void;
  /** A SOCKS5 proxy on 127.0.0.1, through which the simulated pods answer HTTP at their addresses. */
  podProxy: string;
  /** Fails or passes a running pod's readiness probe. Its status follows a moment later. */
  setPodReady(pod: { namespace?: string; name: string }, ready: boolean): Promise<void>;
  /** Every request so far that got this status, or any: oldest first, and none of the API server's own. Needs `audit`. */
  requests(status?: number): Promise<AuditEvent[]>;
  /** Ends every process and removes every file. Safe to call twice. */
  stop(): Promise<void>;
}

/** A real Kubernetes control plane with simulated pods. It never outlives this process. */
export async function startCluster(options: LocalClusterOptions = {}): Promise<LocalCluster> {
  const steps: (() => unknown)[] = [];
  const stop = unwinding(steps);
  try {
    return { ...(await assemble(options, (step) => steps.push(step))), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function assemble(
  options: LocalClusterOptions,
  onStop: Host['onStop'],
): Promise<Omit<LocalCluster, 'stop'>> {
  const { onError = (error) => process.stderr.write(`${error.message}\n`), signal } = options;
  const programs = await findPrograms(['etcd', 'kube-apiserver', 'kube-controller-manager'], { signal });
  const workspace = await createWorkspace();
  onStop(() => workspace.remove());
  const { directory } = workspace;
  const host = { workspace, onStop, onError, signal };

  await startEtcd(host, programs.etcd);
  const authority = await createAuthority();
  let kubelet: Kubelet | undefined = undefined;
  const tunnel = await startTunnel(host, (address) => kubelet?.podAt(address));
  const podProxy = await startPodNetwork(host, (address) => kubelet?.processAt(address));
  const { url, restart } = await startApiServer(host, programs['kube-apiserver'], authority, [
    ...tunnel.apiServerFlags,
    ...(options.audit ? await enableAudit(directory) : []),
    ...(options.apiServerFlags ?? []),
  ]);

  let users = 0;
  async function kubeconfigFor(user: string, groups: string[] = [], server = url): Promise<string> {
    const path = join(directory, users++ === 0 ? 'kubeconfig' : `kubeconfig-${users}`);
    const identity = await authority.issueClient(user, groups);
    await writeFile(path, stringify(kubeconfigOf(server, authority, identity)), { mode: 0o600 });
    return path;
  }
  const superuser = (name: string) => kubeconfigFor(name, ['system:masters']);
  async function clientFor(path: string): Promise<Kube> {
    const client = await connect({ signIn: 'kubeconfig', path });
    onStop(() => client.close());
    return client;
  }

  const kubeconfig = await superuser('admin');
  const kube = await clientFor(kubeconfig);
  await options.prepare?.(kube);
  kubelet = new Kubelet(await clientFor(await superuser('system:kubelet')), host, options.podScript);
  await kubelet.start();
  const managerKubeconfig = await superuser('system:kube-controller-manager');
  await startControllerManager(host, programs['kube-controller-manager'], managerKubeconfig, kube);

  return {
    url,
    authority,
    kubeconfig,
    kube,
    kubeconfigFor,
    restartApiServer: restart,
    servePods: tunnel.serve,
    podProxy,
    async setPodReady({ namespace, name }, ready) {
      const annotations = { [`${ANNOTATION_PREFIX}ready`]: String(ready) };
      await kube.mergePatch({ kind: kinds.pod, namespace, name }, { metadata: { annotations } });
    },
    async requests(status) {
      if (!options.audit) throw new Error('requests() needs a cluster started with { audit: true }');
      return readAudit(directory, status === undefined ? '' : `"code":${status}`);
    },
  };
}
