import { kinds } from '../../../shared/kube/kinds.ts';
import { Lagging } from '../lagging.ts';
import type { Member } from '../model/member.ts';
import type { Clock } from '../model/clock.ts';

/** One cluster's proxy. It learns of each pod that joins or leaves the Service with a lag of its own. */
export class Proxy {
  readonly #pods = new Map<string, Lagging<boolean>>();

  constructor({ store }: Member, clock: Clock, lagMs: number) {
    const listed = () =>
      store
        .all(kinds.endpointSlice)
        .flatMap(({ endpoints }) => endpoints)
        .flatMap(({ conditions, targetRef }) => (conditions.ready ? targetRef.name : []));
    for (const name of listed()) this.#pods.set(name, new Lagging(clock, lagMs, true));
    store.listeners.push(({ kind }) => {
      if (kind.kind !== kinds.endpointSlice.kind) return;
      const names = listed();
      for (const name of names)
        if (!this.#pods.has(name)) this.#pods.set(name, new Lagging(clock, lagMs, false));
      for (const [name, belief] of this.#pods) belief.tell(names.includes(name));
    });
  }

  uses({ metadata }: any): boolean {
    return this.#pods.get(metadata.name)?.believed ?? false;
  }
}
