import { spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Writable } from 'node:stream';

// No handler of ours runs after SIGKILL, but the kernel still closes our pipes. So cleaning up is left to
// small shells that wait for the end of a pipe. Each has its own process group, where Ctrl-C does not reach.

const KILL_GROUP_WHEN_STDIN_ENDS =
  'exec 9<&0; (read _ <&9; kill -9 0) >/dev/null 2>&1 & exec "$@" </dev/null 9<&-';
const REMOVE_WHEN_STDIN_ENDS = 'read _; rm -rf "$1"';

export interface TetherOptions extends Pick<SpawnOptions, 'cwd' | 'env'> {
  /** Where stdout and stderr go: a file descriptor, or pipes. */
  output: number | 'pipe';
  /** A `Workspace.hold`, kept open for as long as the program lives. */
  hold?: Writable;
}

/** Starts a program that cannot outlive this process. Destroying its stdin kills it and its children. */
export function spawnTethered(path: string, args: string[], options: TetherOptions): ChildProcess {
  const { output, hold, ...rest } = options;
  return spawn('/bin/sh', ['-c', KILL_GROUP_WHEN_STDIN_ENDS, 'towpath-tether', path, ...args], {
    ...rest,
    detached: true,
    stdio: ['pipe', output, output, hold ?? 'ignore'],
  });
}

/** A private temporary directory, removed once this process and every program that holds it have let go. */
export interface Workspace {
  directory: string;
  hold: Writable;
  remove(): Promise<void>;
}

export async function createWorkspace(): Promise<Workspace> {
  const directory = await mkdtemp(join(tmpdir(), 'towpath-cluster-'));
  const janitor = spawn('/bin/sh', ['-c', REMOVE_WHEN_STDIN_ENDS, 'towpath-janitor', directory], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const removed = once(janitor, 'exit');
  return {
    directory,
    hold: janitor.stdin,
    async remove() {
      janitor.stdin.destroy();
      await removed;
    },
  };
}
