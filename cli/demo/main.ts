import { EventEmitter } from 'node:events';
import type { RunnerEvents } from '../../infra/local/events.ts';
import { formatLog } from '../../infra/local/log-format.ts';
import { findPrograms } from '../../infra/local/programs.ts';
import { startSandbox } from '../../infra/local/sandbox.ts';
import { unwinding } from '../../infra/local/unwind.ts';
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
  await findPrograms(['etcd', 'kube-apiserver', 'kube-controller-manager', 'node', 'prometheus'], { signal });
  display.say('Starting a real Kubernetes control plane, Prometheus and the Lambda functions.');
  display.say('Pods and their traffic are simulated. No AWS account is used.');
  const sandbox = await startSandbox({ events, signal, cluster: { signal } });
  stops.push(() => sandbox.stop());
  await startMonitoring(sandbox, { signal, onStop: (step) => stops.push(step) });
  const { kube, runner } = sandbox;
  display.invocations = () => runner.invocations();

  const checks = await play(kube, display, signal);
  display.close();
  display.heading('What the cluster shows');
  for (const { claim, holds } of checks)
    display.say(`  ${holds ? 'yes' : 'NO '}  ${claim}`, holds ? 'green' : 'red');
  if (!checks.every(({ holds }) => holds)) throw new Error('the cluster did not end as expected');
  display.say('\nTo drive a release yourself: npm run -s towpath -- up');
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
