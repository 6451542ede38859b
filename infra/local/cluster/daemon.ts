import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { spawnTethered, type Workspace } from './tether.ts';

const START_TIMEOUT_MS = 90_000;
const POLL_MS = 50;
const TAIL_LINES = 15;
const PORT_ATTEMPTS = 5;

/** What the parts of one cluster share. */
export interface Host {
  workspace: Workspace;
  /** Registers a step of `stop()`. Steps run last to first. */
  onStop: (step: () => unknown) => void;
  onError: (error: Error) => void;
  /** Abandons the start. */
  signal?: AbortSignal;
}

export interface Daemon {
  path: string;
  args: string[];
  env?: Record<string, string>;
  /** Polled until true. A rejection means "not yet". */
  isReady: () => Promise<unknown>;
}

/**
 * Runs a program in the workspace and waits until it is ready. Every failure carries the end of its log.
 * Gives a way to kill it before the host stops.
 */
export async function startDaemon(
  host: Host,
  { path, args, env, isReady }: Daemon,
): Promise<() => Promise<void>> {
  const { workspace, onStop, onError, signal } = host;
  const name = basename(path);
  const logFile = join(workspace.directory, `${name}.log`);
  const output = openSync(logFile, 'w');
  // The user's environment is withheld: proxy settings and ETCD_* variables would change where it connects.
  const child = spawnTethered(path, args, {
    cwd: workspace.directory,
    // At its default, Go's garbage collector takes a fifth of an API server's start.
    env: { GOGC: '300', ...env },
    output,
    hold: workspace.hold,
  });
  closeSync(output);
  const exited = once(child, 'exit');

  let stopping = false;
  async function kill(): Promise<void> {
    stopping = true;
    // Nothing in the cluster is kept, so there is nothing to shut down gracefully.
    child.stdin?.destroy();
    await exited;
  }
  onStop(kill);

  const failure = (what: string) => new Error(`${name} ${what}. Its log ends:\n${tailOf(logFile)}`);
  const ending = () => child.signalCode ?? child.exitCode;
  const deadline = Date.now() + START_TIMEOUT_MS;
  while (!(await isReady().catch(() => false))) {
    if (ending() !== null) throw failure(`exited (${ending()}) before it was ready`);
    if (Date.now() > deadline) throw failure(`was not ready after ${START_TIMEOUT_MS / 1000} s`);
    await sleep(POLL_MS, undefined, { signal });
  }
  void exited.then(() => stopping || onError(failure(`exited (${ending()})`)));
  return kill;
}

/** Starts a daemon on a loopback port. One that is free now can be taken before the daemon binds it. */
export async function onFreePort<T>(start: (port: number) => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await start(await freePort());
    } catch (error) {
      if (attempt === PORT_ATTEMPTS || !String(error).includes('address already in use')) throw error;
    }
  }
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

const tailOf = (file: string): string =>
  readFileSync(file, 'utf8').trimEnd().split('\n').slice(-TAIL_LINES).join('\n');
