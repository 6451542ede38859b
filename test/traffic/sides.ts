import { EventEmitter } from 'node:events';
import { appendFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { startCluster } from '../../infra/local/cluster/index.ts';
import type { RunnerEvents } from '../../infra/local/events.ts';
import { formatLog } from '../../infra/local/log-format.ts';
import { startSandbox } from '../../infra/local/sandbox.ts';
import { prepareForTraefik, startTraefik } from '../../infra/local/traefik/index.ts';
import { unwinding } from '../../infra/local/unwind.ts';
import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { chooseControllers } from '../../shared/install/controllers.ts';
import { crdsFor, installCrds } from '../../shared/install/crds.ts';
import type { Kube } from '../../shared/kube/api.ts';
import { refTo } from '../../shared/kube/object.ts';
import { startArgo } from '../peer/argo.ts';

/** A controller on a control plane of its own, with Traefik in front. */
export interface Side {
  kube: Kube;
  url: string;
  stop(): Promise<void>;
}

export type StartSide = (files: { log: string; failureLog: string }) => Promise<Side>;

const controllers = ['rollout', 'experiment', 'service'];

export const towpath: StartSide = async ({ log, failureLog }) => {
  const events: RunnerEvents = new EventEmitter();
  events.on('log', (line) => appendFileSync(log, `${formatLog(line)}\n`));
  const concurrency = Object.fromEntries(controllers.map((name) => [name, 3]));
  const sandbox = await startSandbox({ events, controllers, concurrency, traefik: { failureLog } });
  return { kube: sandbox.kube, url: sandbox.traefik!.url, stop: () => sandbox.stop() };
};

const TRAEFIK_3 = ['--traefik-api-group=traefik.io', '--traefik-api-version=traefik.io/v1alpha1'];
const REMIND_MS = 10_000;

/** Argo can miss an edit that lands beside a write of its own, and then waits for the next. */
async function remind(kube: Kube): Promise<void> {
  const annotations = { 'example.com/reminded': new Date().toISOString() };
  for (const rollout of await kube.list(argoKinds.rollout))
    await kube.mergePatch(refTo(argoKinds.rollout, rollout), { metadata: { annotations } });
}

export const argo =
  (binary: string): StartSide =>
  async ({ log, failureLog }) => {
    const cluster = await startCluster({
      prepare: (kube) => installCrds(kube, crdsFor(chooseControllers())).then(() => prepareForTraefik(kube)),
    });
    const steps: (() => unknown)[] = [() => cluster.stop()];
    const stop = unwinding(steps);
    try {
      const traefik = await startTraefik(cluster, { failureLog });
      steps.push(() => traefik.stop());
      const controller = await startArgo(cluster, { binary: resolve(binary), log, flags: TRAEFIK_3 });
      steps.push(() => controller.stop());
      const reminders = setInterval(() => void remind(cluster.kube).catch(() => {}), REMIND_MS);
      steps.push(() => clearInterval(reminders));
      return { kube: cluster.kube, url: traefik.url, stop };
    } catch (error) {
      await stop();
      throw error;
    }
  };
