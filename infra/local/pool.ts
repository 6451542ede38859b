import { randomUUID } from 'node:crypto';
import { reportLine, type RunnerEvents } from './events.ts';
import type { FunctionSpec } from './template.ts';
import { type InvocationOutcome, Worker, type WorkerOptions } from './worker.ts';

/** Longer than the gap between two runs of one watcher process, so that those stay warm. */
const IDLE_LIMIT_MS = 6 * 60_000;

export type Launch = Pick<WorkerOptions, 'node' | 'bootstrap' | 'env'>;

/** The processes of one function: started only when every warm one is busy, and ended after a long rest. */
export class Pool {
  invocations = 0;
  readonly #spec: FunctionSpec;
  readonly #launch: Launch;
  readonly #events: RunnerEvents;
  readonly #busy = new Set<Worker>();
  /** In the order they became idle, each with the timer that ends it. */
  readonly #idle = new Map<Worker, NodeJS.Timeout>();
  #stopped = false;

  constructor(spec: FunctionSpec, launch: Launch, events: RunnerEvents) {
    this.#spec = spec;
    this.#launch = launch;
    this.#events = events;
  }

  get running(): number {
    return this.#busy.size;
  }

  async invoke(event: unknown, timeoutSeconds = this.#spec.timeoutSeconds): Promise<InvocationOutcome> {
    if (this.#stopped) return { ok: false, error: 'stopped' };
    const worker = [...this.#idle.keys()].findLast(({ alive }) => alive) ?? this.#startWorker();
    this.#wake(worker);
    this.#busy.add(worker);
    this.invocations += 1;
    const invocation = { function: this.#spec.name, id: randomUUID(), event };
    this.#events.emit('invoked', invocation);

    const outcome = await worker.invoke(invocation.id, event, timeoutSeconds);

    this.#busy.delete(worker);
    if (this.#stopped) return outcome;
    if (worker.alive)
      this.#idle.set(
        worker,
        setTimeout(() => void worker.kill('idle'), IDLE_LIMIT_MS),
      );
    this.#events.emit('finished', { ...invocation, outcome });
    if (!outcome.ok) {
      const line = { level: 'ERROR', message: 'invocation failed', fields: { error: outcome.error } };
      this.#events.emit('log', { function: this.#spec.name, time: new Date(), ...line });
    }
    return outcome;
  }

  /** Kills every running invocation, and says how many there were. */
  async kill(): Promise<number> {
    return (await Promise.all([...this.#busy].map((worker) => worker.kill('killed')))).length;
  }

  /** Stops every idle process until it is next invoked, and says how many there were. */
  freeze(): number {
    for (const worker of this.#idle.keys()) worker.freeze();
    return this.#idle.size;
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all([...this.#busy, ...this.#idle.keys()].map((worker) => worker.kill('stopped')));
  }

  #startWorker(): Worker {
    const { name, handler, memoryMb } = this.#spec;
    const worker = new Worker({
      ...this.#launch,
      handler,
      memoryMb,
      onLine: (line) => reportLine(this.#events, name, line),
    });
    void worker.ended.then(() => this.#wake(worker));
    return worker;
  }

  #wake(worker: Worker): void {
    clearTimeout(this.#idle.get(worker));
    this.#idle.delete(worker);
  }
}
