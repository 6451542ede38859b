import { Counter, Registry } from 'prom-client';
import type { Pod } from '../../infra/local/cluster/pod.ts';
import { serveOnLoopback } from '../../infra/local/loopback-server.ts';
import { startPrometheus } from '../../infra/local/prometheus.ts';
import type { Sandbox } from '../../infra/local/sandbox.ts';
import { argoLabels } from '../../shared/api/argo/names.ts';
import type { Kube } from '../../shared/kube/api.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { isReady, tagOf } from './scene.ts';

export const BAD_VERSION = 'v3';

/** What each ready pod answers between two scrapes. */
const REQUESTS = 100;
const ERRORS = { good: 1, bad: 30 };
const PROMETHEUS_PORT = 9090;

/**
 * Starts a real Prometheus, behind the Service `prometheus.monitoring`. Simulated pods serve nothing, so it
 * scrapes one exporter that counts made-up requests for them.
 */
export async function startMonitoring(
  sandbox: Sandbox,
  { signal, onStop }: { signal: AbortSignal; onStop: (step: () => unknown) => void },
): Promise<void> {
  const { kube } = sandbox;
  const registry = requestCounts(kube);
  const exporter = await serveOnLoopback(async (_request, _body, response) => {
    const text = await registry.metrics();
    response.writeHead(200, { 'content-type': registry.contentType }).end(text);
  });
  onStop(() => exporter.stop());
  const prometheus = await startPrometheus({ targets: [Number(new URL(exporter.endpoint).port)], signal });
  onStop(() => prometheus.stop());

  const labels = { app: 'prometheus' };
  const namespace = 'monitoring';
  const metadata = { name: 'prometheus', namespace, labels };
  await kube.create(kinds.namespace, { metadata: { name: namespace } });
  await kube.create(kinds.pod, { metadata, spec: { containers: [{ name: 'main', image: 'prometheus' }] } });
  await kube.create(kinds.service, {
    metadata,
    spec: { selector: labels, ports: [{ port: PROMETHEUS_PORT }] },
  });
  sandbox.servePods({ namespace, labels, port: PROMETHEUS_PORT, to: prometheus.port });
}

function requestCounts(kube: Kube): Registry {
  const registry = new Registry();
  const requests = new Counter({
    name: 'http_requests_total',
    help: 'Requests that the shop has answered',
    labelNames: ['rollouts_pod_template_hash', 'code'],
    registers: [],
    async collect() {
      for (const pod of (await kube.list<Pod>(kinds.pod, { namespace: 'default' })).filter(isReady)) {
        const hash = pod.metadata.labels?.[argoLabels.podHash] ?? '';
        const errors = tagOf(pod) === BAD_VERSION ? ERRORS.bad : ERRORS.good;
        this.labels(hash, '200').inc(REQUESTS - errors);
        this.labels(hash, '500').inc(errors);
      }
    },
  });
  registry.registerMetric(requests);
  return registry;
}
