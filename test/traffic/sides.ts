import { EventEmitter } from 'node:events';
import { appendFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { startCluster } from '../../infra/local/cluster/index.ts';
import type { RunnerEvents } from '../../infra/local/events.ts';
import { formatLog } from '../../infra/local/log-format.ts';
import { startSandbox } from '../../infra/local/sandbox.ts';
import { prepareForTraefik, startTraefik } from '../../infra/local/traefik/index.ts';
import { unwinding } from '../../infra/local/unwind.ts';
import { crdsFor } from '../../shared/api/crds.ts';
import { installCrds } from '../../shared/api/install.ts';
import { chooseControllers } from '../../shared/install/controllers.ts';
import type { Kube } from '../../shared/kube/api.ts';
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
      const controller = await startArgo(cluster, { binary: resolve(binary), log });
      steps.push(() => controller.stop());
      return { kube: cluster.kube, url: traefik.url, stop };
    } catch (error) {
      await stop();
      throw error;
    }
  };
