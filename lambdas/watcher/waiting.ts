/** Sleeps, but no longer than until `signal` aborts. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve();
    const done = () => {
      clearTimeout(timer);
      signal.removeEventListener('abort', done);
      resolve();
    };
    const timer = setTimeout(done, ms);
    signal.addEventListener('abort', done);
  });
}

/** Doubles from a quarter of a second to ten seconds, with jitter. */
export const backoff = (failures: number): number =>
  Math.min(250 * 2 ** (failures - 1), 10_000) * (0.5 + Math.random() / 2);

/** A condition variable: waiters look again each time it is notified. */
export class Monitor {
  readonly #waiters = new Set<() => void>();

  notify(): void {
    for (const look of this.#waiters) look();
  }

  /** True once the condition holds. False if `signal` aborts or the time passes first. */
  until(holds: () => boolean, { signal, ms }: { signal?: AbortSignal; ms?: number }): Promise<boolean> {
    if (holds()) return Promise.resolve(true);
    if (signal?.aborted) return Promise.resolve(false);
    return new Promise((resolve) => {
      const finish = () => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', finish);
        this.#waiters.delete(look);
        resolve(holds());
      };
      const look = () => {
        if (holds()) finish();
      };
      const timer = ms === undefined ? undefined : setTimeout(finish, ms);
      signal?.addEventListener('abort', finish);
      this.#waiters.add(look);
    });
  }
}
