import { resolve } from 'node:path';
import type { Kubeconfig } from '../infra/local/environment.ts';
import { startRunner } from '../infra/local/runner.ts';
import { crdsFor } from '../shared/api/crds.ts';
import { installCrds } from '../shared/api/install.ts';
import { chooseControllers } from '../shared/install/controllers.ts';
import { connect } from '../shared/kube/connect.ts';
import { serve, type ServeOptions } from './serve.ts';

export interface RunOptions extends ServeOptions {
  kubeconfig: string;
  context?: string;
}

export async function run(options: RunOptions): Promise<void> {
  const kubeconfig = { path: resolve(options.kubeconfig), context: options.context };
  await install(kubeconfig, options.controllers);
  await serve(options, (shared) => startRunner({ ...shared, kubeconfigFor: async () => kubeconfig }));
}

async function install(kubeconfig: Kubeconfig, controllers?: string[]): Promise<void> {
  const kube = await connect({ signIn: 'kubeconfig', ...kubeconfig });
  try {
    for (const { name, outcome } of await installCrds(kube, crdsFor(chooseControllers(controllers)))) {
      console.log(
        `CRD ${name}: ${outcome === 'foreign' ? 'installed by someone else, and left alone' : outcome}`,
      );
    }
  } finally {
    kube.close();
  }
}
