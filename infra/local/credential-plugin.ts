import { writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { type Kubeconfig, restoreUserEnvironment } from './environment.ts';

interface Exec {
  command: string;
  args?: string[] | null;
  env?: { name: string }[] | null;
}

/**
 * A credential plugin such as `aws eks get-token` inherits `env`, the function's environment, whose AWS
 * credentials are dummies. If the context has a plugin, this writes to `copy` a kubeconfig that runs it in the
 * user's own environment, and returns that one.
 */
export async function withUsersPlugin(
  original: Kubeconfig,
  env: NodeJS.ProcessEnv,
  copy: string,
): Promise<Kubeconfig> {
  const config = new KubeConfig();
  config.loadFromFile(original.path);
  if (original.context !== undefined) config.setCurrentContext(original.context);
  const user = config.getCurrentUser();
  const cluster = config.getCurrentCluster();
  const exec = user?.exec as Exec | undefined;
  if (!user || !cluster || !exec) return original;

  // `exec.env` could set the user's variables but not unset ours, so a shell does both.
  const restore = restoreUserEnvironment(env, exec.env?.map(({ name }) => name) ?? []);
  // As in kubectl, a relative path is relative to the kubeconfig.
  const command = exec.command.includes('/') ? resolve(dirname(original.path), exec.command) : exec.command;
  const args = ['-c', `${restore} exec "$@"`, 'sh', command, ...(exec.args ?? [])];
  config.loadFromClusterAndUser(cluster, { ...user, exec: { ...exec, command: '/bin/sh', args } });
  await writeFile(copy, config.exportConfig(), { mode: 0o600 });
  return { path: copy };
}
