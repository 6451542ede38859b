import { EventEmitter } from 'node:events';
import type { RunnerEvents } from '../../infra/local/events.ts';
import { formatLog } from '../../infra/local/log-format.ts';
import { findPrograms } from '../../infra/local/programs.ts';
import { startSandbox } from '../../infra/local/sandbox.ts';
import { unwinding } from '../../infra/local/unwind.ts';
import { Customers } from './customers.ts';
import { Display } from './display.ts';
import { startMonitoring } from './monitoring.ts';
import { play } from './story.ts';

const EXIT_INTERRUPTED = 130;
const LOG_LINES_SHOWN = 20;

const ending = new AbortController();
const { signal } = ending;
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => ending.abort());
process.stdout.on('error', () => ending.abort());

const log: string[] = [];
const events: RunnerEvents = new EventEmitter();
events.on('log', (line) => log.push(formatLog(line)));

const display = new Display(process.stdout);
const stops: (() => unknown)[] = [];
try {
  // Asked for together, so that one message names all that is missing.
  await findPrograms(['etcd', 'kube-apiserver', 'kube-controller-manager', 'node', 'prometheus', 'traefik'], {
    signal,
  });
  display.say('Starting a real Kubernetes control plane, Traefik, Prometheus and the functions.');
  display.say('Requests are real and pods are simulated. No AWS account is used.');
  const sandbox = await startSandbox({ events, signal, cluster: { signal }, traefik: {} });
  stops.push(() => sandbox.stop());
  const { kube, runner, traefik } = sandbox;
  if (!traefik) throw new Error('the sandbox has no Traefik');
  await startMonitoring(sandbox, traefik.metricsPort, { signal, onStop: (step) => stops.push(step) });
  display.invocations = () => runner.invocations();

  const customers = new Customers(traefik.url);
  stops.push(() => customers.stop());
  display.requests = customers.tally;

  const checks = await play(kube, customers, display, signal);
  display.close();
  display.heading('Requests by version');
  for (const [version, { answered, errors }] of customers.tally.versions)
    display.say(
      `  ${version.padEnd(10)} ${String(answered).padStart(6)} answered, ${errors} with an error of its own`,
    );
  display.heading('What the cluster shows');
  for (const { claim, holds } of checks)
    display.say(`  ${holds ? 'yes' : 'NO '}  ${claim}`, holds ? 'green' : 'red');
  if (!checks.every(({ holds }) => holds)) throw new Error('the cluster did not end as expected');
  display.say('\nTo drive a release yourself: npm run -s towpath -- up --traefik');
} catch (error) {
  display.close();
  process.exitCode = signal.aborted ? EXIT_INTERRUPTED : 1;
  if (!signal.aborted) {
    if (log.length > 0) console.error(['\nThe last log lines:', ...log.slice(-LOG_LINES_SHOWN)].join('\n'));
    console.error(`\nerror: ${error instanceof Error ? error.message : String(error)}`);
  }
} finally {
  ending.abort();
  await unwinding(stops)();
}
