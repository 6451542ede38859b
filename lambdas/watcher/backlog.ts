import type { Wakes } from '../../shared/catalog/wakes.ts';
import { type Key, keyId } from '../../shared/plan/key.ts';
import { MAX_DELAY_MS } from '../../shared/runtime/lease.ts';
import { type DelayedKey, LEISURELY_KEYS_PER_SECOND } from '../../shared/runtime/queue.ts';

/** Long enough for the other lists of a start to end, so that one key serves them all. */
const FIRST_DELAY_MS = 2000;

/** The keys that lists have found. Those of calm roots are spread out, so that no command has to wait behind them. */
export class Backlog {
  readonly #wakes: Pick<Wakes, 'activityOf'>;
  readonly #found = new Map<string, { key: Key; isInsisted: boolean }>();
  /** By the monotonic clock, the earliest that each delayed key can arrive. */
  readonly #arrivals = new Map<string, number>();
  #nextSlot = 0;

  constructor(wakes: Pick<Wakes, 'activityOf'>) {
    this.#wakes = wakes;
  }

  add(key: Key, isInsisted: boolean): void {
    const id = keyId(key);
    this.#found.set(id, { key, isInsisted: isInsisted || !!this.#found.get(id)?.isInsisted });
  }

  /** Call only when the roots are known. */
  take(): DelayedKey[] {
    const now = performance.now();
    const found = [...this.#found].map(([id, each]) => ({
      id,
      key: each.key,
      activity: this.#wakes.activityOf(each.key, each),
    }));
    this.#found.clear();
    for (const [id, at] of this.#arrivals) if (at <= now) this.#arrivals.delete(id);

    // A key that has yet to arrive will see whatever these lists saw.
    const calm = found.filter(({ id, activity }) => activity === 'calm' && !this.#arrivals.has(id));
    const firstMs = Math.min(Math.max(this.#nextSlot - now, FIRST_DELAY_MS), MAX_DELAY_MS / 2);
    const gapMs = Math.min(
      1000 / LEISURELY_KEYS_PER_SECOND,
      (MAX_DELAY_MS - firstMs) / Math.max(calm.length, 1),
    );
    this.#nextSlot = now + firstMs + gapMs * calm.length;
    return [
      ...found.filter(({ activity }) => activity === 'busy').map(({ key }) => ({ key })),
      ...calm.map(({ id, key }, index) => {
        const delaySeconds = Math.floor((firstMs + gapMs * index) / 1000);
        this.#arrivals.set(id, now + delaySeconds * 1000);
        return { key, delaySeconds };
      }),
    ];
  }
}
