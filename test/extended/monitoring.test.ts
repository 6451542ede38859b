import { EventEmitter } from 'node:events';
import { monitoringFiles } from '../../cli/metrics/print.ts';
import { releaseSamples } from '../../cli/metrics/series.ts';
import { serveMetrics } from '../../cli/metrics/server.ts';
import { startCluster } from '../../infra/local/cluster/index.ts';
import { startPrometheus } from '../../infra/local/prometheus.ts';
import { chooseControllers } from '../../shared/install/controllers.ts';
import { crdsFor, installCrds } from '../../shared/install/crds.ts';
import { query, storeEveryState } from '../support/release-states.ts';
import { START_TIMEOUT_MS } from '../support/sandbox.ts';
import { until } from '../support/until.ts';

let cluster, server, prometheus;
beforeAll(async () => {
  cluster = await startCluster({ prepare: (kube) => installCrds(kube, crdsFor(chooseControllers())) });
  await storeEveryState(cluster.kube);
  server = await serveMetrics(new EventEmitter(), 0);
  server.addReleases(() => releaseSamples(cluster.kube, {}));
  const rules = [monitoringFiles.alerts(), monitoringFiles['recording-rules']()];
  prometheus = await startPrometheus({ targets: [Number(new URL(server.url).port)], rules });
  await until('an alert is pending', async () => (await query(prometheus, 'ALERTS')).length > 0);
}, START_TIMEOUT_MS);
afterAll(() => Promise.all([prometheus?.stop(), server?.close(), cluster?.stop()]));

const described = async (promql: string, ...labels: string[]) =>
  (await query(prometheus, promql))
    .map(({ metric }) => labels.flatMap((label) => metric[label] ?? []).join(' '))
    .sort();

it("serves Argo's series under its labels", async () => {
  expect(await described('rollout_info', 'name', 'strategy', 'traffic_router', 'phase')).toEqual([
    'aborted canary Nginx Abort',
    'done blueGreen Completed',
    'invalid canary InvalidSpec',
    'late canary Timeout',
    'new canary Progressing',
    'paused canary Istio Paused',
  ]);
  expect(await described('rollout_info_replicas_unavailable == 2', 'name')).toEqual(['done']);
  expect(await described('analysis_run_metric_phase == 1', 'metric', 'type', 'dry_run', 'phase')).toEqual([
    'errors Prometheus false Failed',
    'latency Prometheus true Running',
  ]);
});

it('raises each alert for the releases that it is meant for, and no other', async () => {
  const alerts = () => described('ALERTS', 'alertname', 'name');
  await until('the last rule has run', async () => (await alerts()).some((each) => each.includes('Waiting')));
  expect(await alerts()).toEqual([
    'ReleaseDegraded aborted',
    'ReleaseDegraded app-failed',
    'ReleaseDegraded invalid',
    'ReleaseDegraded late',
    'ReleaseStuck app-still',
    'ReleaseWaitingTooLong app-queued',
    'ReleaseWaitingTooLong app-waiting',
  ]);
});

it('answers every query of the board', async () => {
  const answers = {};
  for (const { title, targets } of JSON.parse(monitoringFiles.grafana()).panels) {
    for (const { expr } of targets) {
      const results = await query(prometheus, expr.replace(/\$name(space)?/g, '.*'));
      expect([title, results.length > 0]).toEqual([title, true]);
      answers[title] = results[0]!.value[1];
    }
  }
  expect(answers).toMatchObject({ Failed: '4', Waiting: '2', 'Under way': '2' });
});

it('says so when the cluster cannot be read', async () => {
  server.addReleases(() => Promise.reject(new Error('down')));
  expect(await (await fetch(server.url)).text()).toContain('\ntowpath_releases_read 0');
});
