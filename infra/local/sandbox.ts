import { crdsFor } from '../../shared/api/crds.ts';
import { installCrds } from '../../shared/api/install.ts';
import type { ControllerEntry } from '../../shared/catalog/entry.ts';
import { chooseControllers } from '../../shared/install/controllers.ts';
import { groupOf, rbacFor } from '../../shared/install/rbac.ts';
import type { Kube } from '../../shared/kube/api.ts';
import type { NewObject } from '../../shared/kube/object.ts';
import { type Cluster, type ClusterOptions, startCluster } from './cluster/index.ts';
import { findPrograms } from './programs.ts';
import { type Runner, type RunnerOptions, startRunner } from './runner.ts';

export interface SandboxOptions extends Omit<RunnerOptions, 'kubeconfigFor' | 'node'> {
  cluster?: Omit<ClusterOptions, 'prepare'>;
  /** Installed before Towpath's own, which then leave any of the same name alone. */
  crds?: NewObject[];
}

export interface Sandbox extends Cluster {
  runner: Runner;
}

/** A real control plane with Towpath installed, and each function on Node 24 with only its shipped RBAC. */
export async function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const entries = chooseControllers(options.controllers);
  const { node } = await findPrograms(['node']);
  const starting = startCluster({
    ...options.cluster,
    prepare: (kube) => install(kube, entries, options.crds),
  });
  const kubeconfigFor = async (name: string) => ({
    path: await (await starting).kubeconfigFor(groupOf(name), [groupOf(name)]),
  });
  const [, started] = await Promise.allSettled([starting, startRunner({ ...options, node, kubeconfigFor })]);
  const cluster = await starting;
  if (started.status === 'rejected') {
    await cluster.stop();
    throw started.reason;
  }
  const runner = started.value;
  return { ...cluster, runner, stop: () => runner.stop().finally(() => cluster.stop()) };
}

async function install(kube: Kube, entries: ControllerEntry[], first: NewObject[] = []): Promise<void> {
  await Promise.all(rbacFor(entries).map(({ kind, object }) => kube.create(kind, object)));
  await installCrds(kube, first);
  await installCrds(kube, crdsFor(entries));
}
