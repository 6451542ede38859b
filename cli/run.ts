import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startRunner } from '../infra/local/runner.ts';
import { obstacleToHolding } from '../infra/local/webhook.ts';
import { batch } from '../shared/catalog/batch.ts';
import type { ControllerEntry } from '../shared/catalog/entry.ts';
import { chooseControllers } from '../shared/install/controllers.ts';
import { crdsFor, installCrds } from '../shared/install/crds.ts';
import { put } from '../shared/install/installation.ts';
import { policiesFor } from '../shared/install/policies.ts';
import { abortable } from '../shared/kube/abortable.ts';
import type { Kube } from '../shared/kube/api.ts';
import { connect } from '../shared/kube/connect.ts';
import { hasStatus, mayPass } from '../shared/kube/errors.ts';
import type { Scope } from '../shared/plan/settings.ts';
import { serve, type ServeOptions, warn } from './serve.ts';

const MAX_BACKOFF_SECONDS = 30;

export interface RunOptions extends ServeOptions {
  kubeconfig: string;
  context?: string;
  awsVerifyTargetGroup?: boolean;
  awsMetrics?: boolean;
  ignoreArgoLease?: boolean;
}

export async function run(options: RunOptions): Promise<void> {
  const kubeconfig = { path: resolve(options.kubeconfig), context: options.context };
  const kube = await connect({ signIn: 'kubeconfig', ...kubeconfig });
  await serve(options, async (shared) => {
    const entries = chooseControllers(options.controllers);
    await installPatiently(() => install(kube, entries, shared.scope), shared.signal);
    const wantsHolding = shared.holdingWebhook && entries.includes(batch);
    const obstacle = wantsHolding ? await obstacleToHolding(kubeconfig, shared) : undefined;
    if (obstacle) warn(`batch workloads are held between runs, and not by a webhook: ${obstacle}`);
    const runner = await startRunner({
      ...shared,
      holdingWebhook: wantsHolding && !obstacle,
      verifyTargetGroups: options.awsVerifyTargetGroup,
      awsMetrics: options.awsMetrics,
      ignoreArgoLease: options.ignoreArgoLease,
      kubeconfigFor: async () => kubeconfig,
      administrator: async () => kubeconfig,
    });
    return { kube, stop: () => runner.stop() };
  }).finally(() => kube.close());
}

async function install(kube: Kube, entries: ControllerEntry[], scope?: Scope): Promise<void> {
  for (const { name, outcome } of await installCrds(kube, crdsFor(entries))) {
    console.log(`CRD ${name}: ${outcome === 'foreign' ? 'not ours, left alone' : outcome}`);
  }
  for (const policy of policiesFor(entries, scope)) {
    console.log(`${policy.kind.kind} ${policy.object.metadata.name}: ${await put(kube, policy)}`);
  }
}

async function installPatiently(attempt: () => Promise<void>, signal: AbortSignal): Promise<void> {
  for (let seconds = 1; ; seconds = Math.min(seconds * 2, MAX_BACKOFF_SECONDS)) {
    try {
      return await abortable(attempt(), signal);
    } catch (error) {
      // Somebody with more rights may have installed them. If not, the watcher waits for them.
      if (hasStatus(error, 403)) return warn(`CRDs and policies are left as they are. ${error.message}`);
      if (!mayPass(error)) throw error;
      warn(`${error.message}. Trying again in ${seconds} s.`);
      await sleep(seconds * 1000, undefined, { signal });
    }
  }
}
