import { startPrometheus } from '../../infra/local/prometheus.ts';
import type { Sandbox } from '../../infra/local/sandbox.ts';
import { kinds } from '../../shared/kube/kinds.ts';

const PROMETHEUS_PORT = 9090;

/** Starts a real Prometheus that scrapes this port, behind the Service `prometheus.monitoring`. */
export async function startMonitoring(
  sandbox: Sandbox,
  metricsPort: number,
  { signal, onStop }: { signal: AbortSignal; onStop: (step: () => unknown) => void },
): Promise<void> {
  const { kube } = sandbox;
  const prometheus = await startPrometheus({ targets: [metricsPort], signal });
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
