import { EventEmitter } from 'node:events';
import { createWriteStream } from 'node:fs';
import { type LocalCluster, startCluster } from '../../../infra/local/cluster/index.ts';
import type { RunnerEvents } from '../../../infra/local/events.ts';
import { formatLog } from '../../../infra/local/log-format.ts';
import { startSandbox } from '../../../infra/local/sandbox.ts';
import { installCrds } from '../../../shared/install/crds.ts';
import { argoCrds, routerCrds, startArgo } from '../argo.ts';
import { likeRealContainers as podScript } from './pods.ts';

type Start = (log: string, argoEnv: Record<string, string>) => Promise<LocalCluster>;

/** Each controller at its defaults and under its own CRDs, on the same kind of cluster. */
export const sides = {
  async argo(log, env) {
    const prepare = (kube) => installCrds(kube, [...argoCrds(), ...routerCrds()]);
    const cluster = await startCluster({ podScript, prepare });
    const argo = await startArgo(cluster, { log, env });
    return { ...cluster, stop: () => argo.stop().then(() => cluster.stop()) };
  },

  towpath(log) {
    const file = createWriteStream(log, { flags: 'a' });
    const events: RunnerEvents = new EventEmitter();
    events.on('log', (line) => file.write(`${formatLog(line)}\n`));
    return startSandbox({
      events,
      crds: routerCrds(),
      cluster: { podScript },
      outbound: { allow: ['127.0.0.1'] },
    });
  },
} satisfies Record<string, Start>;
