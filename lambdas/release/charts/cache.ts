import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';

/** Long enough for the passes of one reconcile to share an answer. */
export const BRIEFLY_MS = 5000;

const ENTRY_BYTES = 256;

/** Remembers results as JSON, so that their size is known and no caller can alter another's. */
export class ResultCache<T> {
  readonly #entries: LRUCache<string, { json: string; until: number }>;

  constructor(maxSize: number) {
    this.#entries = new LRUCache({ maxSize, sizeCalculation: ({ json }) => json.length + ENTRY_BYTES });
  }

  /** A result that is not `isFinal` is kept briefly. */
  async get(question: unknown, find: () => Promise<T>, isFinal: (result: T) => boolean): Promise<T> {
    const key = createHash('sha256').update(JSON.stringify(question)).digest('base64');
    const kept = this.#entries.get(key);
    if (kept && Date.now() < kept.until) return JSON.parse(kept.json) as T;
    const result = await find();
    const until = isFinal(result) ? Infinity : Date.now() + BRIEFLY_MS;
    this.#entries.set(key, { json: JSON.stringify(result), until });
    return result;
  }
}
