import { type ChildProcess, fork } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { WorkerReply, WorkerRequest } from './bootstrap.ts';
import type { FunctionSpec } from './template.ts';

export type InvocationOutcome = { ok: true; value: unknown } | { ok: false; error: string };

export interface WorkerOptions {
  /** The Node executable, and the script that it starts with. */
  node: string;
  bootstrap: string;
  handler: FunctionSpec['handler'];
  memoryMb: number;
  env: NodeJS.ProcessEnv;
  onLine(line: string): void;
}

/**
 * Lambda fits Node's heap to the function's memory, and gives a tenth of it to new objects. Left alone, Node fits it
 * to the whole machine, and keeps garbage that the function has no room for.
 */
function heapLimits(memoryMb: number): string[] {
  const young = Math.floor(memoryMb / 10);
  return [`--max-semi-space-size=${Math.floor(young / 2)}`, `--max-old-space-size=${memoryMb - young}`];
}

/** One execution environment: a process with one handler loaded. */
export class Worker {
  /** Resolves with the reason once the process has gone. */
  readonly ended: Promise<string>;
  readonly #child: ChildProcess;
  readonly #ready: Promise<unknown>;
  #onReply: (reply: WorkerReply | { type: 'ended'; error: string }) => void = () => {};
  #endedBy: string | undefined;
  #isFrozen = false;

  constructor(options: WorkerOptions) {
    const { node, bootstrap, handler, memoryMb, env } = options;
    // In a process group of its own, Ctrl-C reaches only the runner, which then stops things in order.
    this.#child = fork(bootstrap, [handler.module, handler.name], {
      execPath: node,
      // The kubeconfig library loads Node's deprecated punycode module.
      execArgv: ['--disable-warning=DEP0040', ...heapLimits(memoryMb)],
      env,
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    });
    for (const input of [this.#child.stdout, this.#child.stderr]) {
      if (input) createInterface({ input }).on('line', (line) => options.onLine(line));
    }
    this.#child.on('message', (reply: WorkerReply) => this.#onReply(reply));
    this.ended = new Promise((resolve) => {
      const end = (reason: string) => {
        this.#endedBy ??= reason;
        this.#onReply({ type: 'ended', error: this.#endedBy });
        resolve(this.#endedBy);
      };
      this.#child.on('error', (error) => end(error.message));
      this.#child.on('close', (code, signal) => end(`the process ended with ${signal ?? `code ${code}`}`));
    });
    this.#ready = new Promise((resolve) => (this.#onReply = resolve));
  }

  get alive(): boolean {
    return this.#endedBy === undefined;
  }

  /** As on Lambda, loading the handler does not count towards the timeout. */
  async invoke(id: string, event: unknown, timeoutSeconds: number): Promise<InvocationOutcome> {
    if (this.#isFrozen) this.#isFrozen = !this.#child.kill('SIGCONT');
    await this.#ready;
    if (!this.alive) return { ok: false, error: await this.ended };
    const timeoutMs = timeoutSeconds * 1000;
    const timer = setTimeout(() => void this.kill(`timed out after ${timeoutSeconds} s`), timeoutMs);
    return new Promise((resolve) => {
      this.#onReply = (reply) => {
        clearTimeout(timer);
        if (reply.type === 'returned') resolve({ ok: true, value: reply.value });
        else if (reply.type !== 'ready') resolve({ ok: false, error: reply.error });
      };
      this.#child.send({ id, event, deadline: Date.now() + timeoutMs } satisfies WorkerRequest);
    });
  }

  freeze(): void {
    this.#isFrozen = this.#child.kill('SIGSTOP');
  }

  async kill(reason: string): Promise<void> {
    this.#endedBy ??= reason;
    this.#child.kill('SIGKILL');
    await this.ended;
  }
}
