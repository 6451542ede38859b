import { hash } from 'node:crypto';
import { type Interest, isOfRoots, type Source } from '../../shared/catalog/intake.ts';
import { Wakes, type Warn } from '../../shared/catalog/wakes.ts';
import type { Activity } from '../../shared/catalog/watch.ts';
import type { KubeObject } from '../../shared/kube/object.ts';
import { type Key, keyId } from '../../shared/plan/key.ts';
import type { Scope } from '../../shared/plan/settings.ts';

export interface Counted {
  key: Key;
  activity: Activity;
  /** Differs once any object that wakes the key has come, changed or gone. */
  digest: string;
}

/** Of the roots that an object's spec or status names, only some need a key. */
const forResync = (interest: Interest): Interest =>
  interest.resyncsNames ? interest : { ...interest, names: undefined };

/** Every key that the cluster's objects wake. */
export class Census {
  readonly #wakes: Wakes;
  readonly #keys = new Map<string, { key: Key; digest: string; isInsisted: boolean }>();
  /** As `controller/kind`, the kinds that some root refers to. */
  readonly #referred = new Set<string>();

  constructor(scope: Scope, warn: Warn) {
    this.#wakes = new Wakes(scope, warn);
  }

  /** Whether a list could add a key or change a digest that counts. Ask only once the roots have been added. */
  needs({ kind, interests }: Source): boolean {
    return interests.some(
      ({ controller, wakes, resyncsNames, wakesReferrers, wakesNamespace }) =>
        wakes.length > 0 ||
        resyncsNames ||
        (wakesReferrers && this.#referred.has(`${controller}/${kind.kind}`)) ||
        wakesNamespace,
    );
  }

  add({ interests }: Source, object: KubeObject): void {
    const { uid, generation, resourceVersion } = object.metadata;
    for (const interest of interests.filter(({ wakesPeersBy }) => !wakesPeersBy).map(forResync)) {
      for (const { controller, kind } of isOfRoots(interest) ? this.#wakes.index(interest, object) : [])
        this.#referred.add(`${controller}/${kind}`);
      // The status of what concerns a whole namespace, such as a policy's queue, concerns no root at rest.
      const version = interest.wakesNamespace ? generation : resourceVersion;
      for (const key of this.#wakes.keysFor(interest, object)) {
        const { digest = '', isInsisted = false } = this.#keys.get(keyId(key)) ?? {};
        this.#keys.set(keyId(key), {
          key,
          digest: hash('sha256', `${digest} ${uid} ${version}`, 'base64url'),
          isInsisted: isInsisted || this.#wakes.insists(interest, object),
        });
      }
    }
  }

  get counted(): Counted[] {
    return [...this.#keys.values()].map((each) => ({
      ...each,
      activity: this.#wakes.activityOf(each.key, each),
    }));
  }
}
