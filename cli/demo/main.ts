import { EventEmitter } from 'node:events';
import type { RunnerEvents } from '../../infra/local/events.ts';
import { formatLog } from '../../infra/local/log-format.ts';
import { findPrograms } from '../../infra/local/programs.ts';
import { startSandbox, type Sandbox } from '../../infra/local/sandbox.ts';
import { Display } from './display.ts';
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
let sandbox: Sandbox | undefined;
try {
  // Asked for together, so that one message names all that is missing.
  await findPrograms(['etcd', 'kube-apiserver', 'kube-controller-manager', 'node'], { signal });
  display.say('Starting a real Kubernetes control plane, and the Lambda functions beside it.');
  display.say('Pods are simulated. No AWS account is used.');
  sandbox = await startSandbox({ events, signal, cluster: { signal } });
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
  await sandbox?.stop();
}
