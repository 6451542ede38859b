import { EventEmitter, once } from 'node:events';
import { openSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { RELEASE_SERIES } from '../../cli/metrics/argo-names.ts';
import { monitoringFiles } from '../../cli/metrics/print.ts';
import { releaseSamples } from '../../cli/metrics/series.ts';
import { serveMetrics } from '../../cli/metrics/server.ts';
import { onFreePort } from '../../infra/local/cluster/daemon.ts';
import { startCluster } from '../../infra/local/cluster/index.ts';
import { spawnTethered } from '../../infra/local/cluster/tether.ts';
import { startPrometheus } from '../../infra/local/prometheus.ts';
import { unwinding } from '../../infra/local/unwind.ts';
import { chooseControllers } from '../../shared/install/controllers.ts';
import { crdsFor, installCrds } from '../../shared/install/crds.ts';
import { query, storeEveryState } from '../support/release-states.ts';
import { START_TIMEOUT_MS } from '../support/sandbox.ts';
import { until } from '../support/until.ts';
import { pathOf } from './argo.ts';

const job = 'argo-rollouts-metrics';
const steps: (() => unknown)[] = [];
const prometheuses: Record<string, { url: string }> = {};
afterAll(unwinding(steps));

beforeAll(async () => {
  const cluster = await startCluster({ prepare: (kube) => installCrds(kube, crdsFor(chooseControllers())) });
  steps.push(() => cluster.stop());
  await storeEveryState(cluster.kube);
  const server = await serveMetrics(new EventEmitter(), 0);
  steps.push(() => server.close());
  server.addReleases(() => releaseSamples(cluster.kube, {}));

  const config = join(dirname(cluster.kubeconfig), 'kube-state.yaml');
  writeFileSync(config, monitoringFiles['kube-state-metrics']());
  const port = await onFreePort(async (free) => free);
  const flags = {
    kubeconfig: cluster.kubeconfig,
    host: '127.0.0.1',
    port,
    'telemetry-host': '127.0.0.1',
    'telemetry-port': 0,
    'custom-resource-state-only': true,
    'custom-resource-state-config-file': config,
  };
  const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
  const child = spawnTethered(pathOf('KUBE_STATE_METRICS'), args, {
    env: {},
    output: openSync(`${config}.log`, 'a'),
  });
  const exited = once(child, 'exit');
  steps.push(() => (child.kill(), child.stdin!.destroy(), exited));

  const sides = {
    ours: { targets: [Number(new URL(server.url).port)] },
    kubeState: { targets: [port], rules: [monitoringFiles['recording-rules']()] },
  };
  for (const [name, options] of Object.entries(sides)) {
    const prometheus = await startPrometheus({ ...options, job });
    steps.push(() => prometheus.stop());
    prometheuses[name] = prometheus;
    const isWhole = async () =>
      (
        await query(
          prometheus,
          'rollout_info and on () analysis_run_metric_phase and on () towpath_release_info and on () experiment_info',
        )
      ).length > 0;
    await until(`${name} has every kind`, isWhole, { explain: () => readFileSync(`${config}.log`, 'utf8') });
  }
}, START_TIMEOUT_MS);

async function series(side: string, name: string) {
  const without = 'instance, type, customresource_group, customresource_kind, customresource_version';
  const results = await query(prometheuses[side]!, `max without (${without}) (${name})`);
  return results.map(({ metric, value }) => `${JSON.stringify(metric)} ${value[1]}`).sort();
}

it.each(Object.keys(RELEASE_SERIES))(
  'kube-state-metrics gives the same %s, but for what is listed',
  async (name) => {
    const ours = await series('ours', name);
    expect(ours).not.toEqual([]);
    expect(await series('kubeState', name)).toEqual(name === 'analysis_run_metric_type' ? [] : ours);
  },
);

it.each(['ours', 'kubeState'])(
  "answers the queries about Rollouts on Argo's own board from %s",
  async (side) => {
    const board = readFileSync(join(pathOf('ARGO_CHECKOUT'), 'examples/dashboard.json'), 'utf8');
    const queries = [...board.matchAll(/"expr": (".*rollout_info.*")/g)].map(
      ([, text]) => JSON.parse(text!) as string,
    );
    const empty = [];
    for (const promql of queries) {
      const filled = promql.replace('$rollout_namespace', 'default').replace('$rollout_name', 'done');
      if ((await query(prometheuses[side]!, filled)).length === 0) empty.push(promql);
    }
    expect(queries.length).toBeGreaterThan(10);
    // No Rollout is in that phase.
    expect(empty).toEqual([expect.stringContaining('phase="Error"')]);
  },
);
