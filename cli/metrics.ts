import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Counter, exponentialBuckets, Histogram, Registry } from 'prom-client';
import type { Metric, RunnerEvents } from '../infra/local/events.ts';
import { LOOPBACK } from '../infra/local/local-aws.ts';

export interface MetricsServer {
  url: string;
  close(): void;
}

/** Serves what CloudWatch would hold: the functions' own metrics, and Lambda's count of invocations. */
export async function serveMetrics(events: RunnerEvents, port: number): Promise<MetricsServer> {
  const registry = new Registry();
  const server = createServer((request, response) => {
    if (request.url?.split('?')[0] !== '/metrics') return void response.writeHead(404).end('Try /metrics\n');
    void registry
      .metrics()
      .then((text) => response.writeHead(200, { 'content-type': registry.contentType }).end(text));
  });
  await once(server.listen(port, LOOPBACK), 'listening');

  const invocations = new Counter({
    name: 'towpath_invocations_total',
    help: 'Invocations that have ended',
    labelNames: ['service', 'outcome'],
    registers: [registry],
  });
  events.on('finished', ({ function: service, outcome }) =>
    invocations.inc({ service, outcome: outcome.ok ? 'returned' : 'failed' }),
  );
  events.on('metric', (metric) => record(registry, metric));

  return {
    url: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/metrics`,
    close: () => server.close().closeAllConnections(),
  };
}

const SECONDS_IN: Record<string, number> = { Seconds: 1, Milliseconds: 0.001 };

/** A duration becomes a histogram in seconds. Anything else is summed, as CloudWatch's `Sum` would. */
function record(registry: Registry, { name, unit, dimensions, values }: Metric): void {
  const seconds = SECONDS_IN[unit];
  const words = name.replace(/(?<=[a-z\d])(?=[A-Z])|\W+/g, '_').toLowerCase();
  const definition = {
    name: `towpath_${words}_${seconds ? 'seconds' : 'total'}`,
    help: `The CloudWatch metric ${name}`,
    labelNames: ['service'],
    registers: [registry],
  };
  const series =
    registry.getSingleMetric(definition.name) ??
    (seconds
      ? new Histogram({ ...definition, buckets: exponentialBuckets(0.005, 2, 15) })
      : new Counter(definition));
  const labels = { service: dimensions['service'] ?? '' };
  for (const value of values) {
    if (series instanceof Histogram) series.observe(labels, value * (seconds ?? 1));
    else if (series instanceof Counter) series.inc(labels, value);
  }
}
