import { abortable } from '../kube/abortable.ts';
import type { CallResult } from '../plan/controller.ts';

/** While a call is slow, the loop observes this often, so that a command does not have to wait for the call. */
export const LOOK_AGAIN_MS = 2000;

/** The calls of one invocation. They run beside the loop, and each result is there as soon as its call ends. */
export class Calls<Value> {
  readonly results = new Map<string, CallResult<Value>>();
  readonly #endings = new Map<string, Promise<void>>();

  get isBusy(): boolean {
    return this.#endings.size > this.results.size;
  }

  hasStarted(id: string): boolean {
    return this.#endings.has(id);
  }

  start(id: string, perform: () => Promise<Value>, signal: AbortSignal): void {
    const run = async () => {
      try {
        this.results.set(id, { ok: true, value: await abortable(perform(), signal) });
      } catch (error) {
        this.results.set(id, { ok: false, error: error instanceof Error ? error.message : String(error) });
      }
    };
    this.#endings.set(id, run());
  }

  /** Resolves when one of these calls has ended, or when it is time to observe again anyway. */
  async waitForAny(ids: string[]): Promise<void> {
    let timer;
    const timeUp = new Promise((resolve) => (timer = setTimeout(resolve, LOOK_AGAIN_MS)));
    await Promise.race([timeUp, ...ids.flatMap((id) => this.#endings.get(id) ?? [])]);
    clearTimeout(timer);
  }
}
