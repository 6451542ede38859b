import { type Key, keyId } from '../../shared/plan/key.ts';
import type { DelayedKey, Queues } from '../../shared/runtime/queue.ts';

/**
 * We hear of a write before it is stored, and never learn when that was. So a key must arrive in each of these
 * windows, in seconds from now. The first is after nearly every write. The second is after one that another
 * webhook held up. The last is after any, since the API server gives up on a write after 34 s.
 */
const WINDOWS = [
  { from: 1, to: 1 },
  { from: 4, to: 8 },
  { from: 36, to: 45 },
];
const MAX_REMEMBERED = 10_000;

/** Sends keys so that they arrive in every window. A burst shares the later ones, while this process lasts. */
export class Visits {
  readonly #queues: Pick<Queues, 'sendAll'>;
  readonly #now: () => number;
  /** By key and delay: the earliest that the last such message can arrive, in epoch milliseconds. */
  readonly #arrivals = new Map<string, number>();

  constructor(queues: Pick<Queues, 'sendAll'>, now = Date.now) {
    this.#queues = queues;
    this.#now = now;
  }

  /** Resolves to the number of messages sent. */
  async arrange(keys: Key[]): Promise<number> {
    const now = this.#now();
    const messages = keys.flatMap((key) =>
      WINDOWS.flatMap(({ from, to }) => {
        const message = { key, delaySeconds: to };
        const wait = (this.#arrivals.get(idOf(message)) ?? 0) - now;
        // A wait past the window's end dates from before the clock stepped back.
        return wait >= from * 1000 && wait <= to * 1000 ? [] : [message];
      }),
    );
    await this.#queues.sendAll(messages);
    if (this.#arrivals.size > MAX_REMEMBERED) this.#arrivals.clear();
    for (const message of messages) this.#arrivals.set(idOf(message), now + message.delaySeconds * 1000);
    return messages.length;
  }
}

const idOf = ({ key, delaySeconds }: DelayedKey): string => `${keyId(key)} ${delaySeconds}`;
