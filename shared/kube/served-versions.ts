import { isUnserved } from './errors.ts';
import { type Kind, versionsOf } from './object.ts';

/** Sends each request to a version of its kind that the cluster serves, starting with the last that answered. */
export class ServedVersions {
  readonly #answered = new Map<string, string>();

  async send<T>(kind: Kind, request: (served: Kind) => Promise<T>): Promise<T> {
    if (!kind.otherVersions) return request(kind);
    const id = `${kind.group}/${kind.plural}`;
    let refusal: unknown;
    for (const version of new Set([this.#answered.get(id) ?? kind.version, ...versionsOf(kind)])) {
      try {
        const reply = await request({ ...kind, version });
        this.#answered.set(id, version);
        return reply;
      } catch (error) {
        if (!isUnserved(error)) throw error;
        refusal = error;
      }
    }
    throw refusal;
  }

  /** For a reply that comes in parts. A version that is not served is refused before the first. */
  async *stream<T>(kind: Kind, open: (served: Kind) => AsyncGenerator<T>): AsyncGenerator<T> {
    const [first, rest] = await this.send(kind, async (served) => {
      const parts = open(served);
      return [await parts.next(), parts] as const;
    });
    try {
      if (!first.done) yield first.value;
      yield* rest;
    } finally {
      await rest.return(undefined);
    }
  }
}
