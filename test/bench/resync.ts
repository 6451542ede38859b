import { setTimeout as sleep } from 'node:timers/promises';
import type { TowpathSide } from './sides.ts';

const LOOK_MS = 1000;
/** The controllers that resync sends a key for each Rollout. */
const CONTROLLERS = ['rollout', 'service'];

/** Resolves when the keys are queued. By default they are spread as in a deployment. */
export async function fireResync({ runner }: TowpathSide, event?: { spreadSeconds: number }): Promise<void> {
  const outcome = await runner.fire('resync', { event });
  if (!outcome.ok) throw new Error(`Resync failed: ${outcome.error}`);
}

/** The worst that resync can do: it sends every key at once, and again as soon as they have all been taken. */
export async function duringEndlessResync<T>(side: TowpathSide, work: () => Promise<T>): Promise<T> {
  const queues = CONTROLLERS.map((name) => side.runner.controller(name).resync.queue);
  const isWaiting = async () =>
    (await Promise.all(queues.map((queue) => queue.inspect()))).some(({ ready }) => ready.length > 0);
  const done = new AbortController();
  async function keepResyncing() {
    while (!done.signal.aborted) {
      await fireResync(side, { spreadSeconds: 0 });
      while (await isWaiting()) await sleep(LOOK_MS);
    }
  }
  const [result] = await Promise.all([work().finally(() => done.abort()), keepResyncing()]);
  return result;
}
