import { EVERY_NAME } from '../kube/object-set.ts';
import { type Key, keyId } from '../plan/key.ts';
import type { Activity } from './watch.ts';

interface Root {
  key: Key;
  /** A `foreign` one belongs to another instance. */
  activity: Activity | 'foreign';
  references: string[];
}

/**
 * What is known of the roots, by name only: what each refers to, and how active it is.
 *
 * It may lag behind the cluster. That loses nothing: the event that corrects it also wakes the root, and does
 * so after whatever was dropped meanwhile.
 */
export class Roots {
  readonly #roots = new Map<string, Root>();
  /** Lists, since most objects have one referrer and a map for each would fill the watcher's memory. */
  readonly #referrers = new Map<string, Root[]>();

  /** A referenced object is named as a key is, under the controller of the root. */
  set(key: Key, activity: Root['activity'], referred: Key[]): void {
    const references = [...new Set(referred.map(keyId))];
    const known = this.#roots.get(keyId(key));
    if (known?.references.join() === references.join()) {
      known.activity = activity;
      return;
    }
    this.delete(key);
    const root = { key, activity, references };
    this.#roots.set(keyId(key), root);
    for (const target of references) {
      const referrers = this.#referrers.get(target);
      if (referrers) referrers.push(root);
      else this.#referrers.set(target, [root]);
    }
  }

  delete(key: Key): void {
    const root = this.#roots.get(keyId(key));
    this.#roots.delete(keyId(key));
    for (const target of root?.references ?? []) {
      const others = this.#referrers.get(target)?.filter((each) => each !== root) ?? [];
      if (others.length > 0) this.#referrers.set(target, others);
      else this.#referrers.delete(target);
    }
  }

  of(controller: string): Key[] {
    return [...this.#roots.values()]
      .filter(({ key, activity }) => key.controller === controller && activity !== 'foreign')
      .map(({ key }) => key);
  }

  /** Undefined for one that is gone, or has not been listed. */
  activityOf(key: Key): Root['activity'] | undefined {
    return this.#roots.get(keyId(key))?.activity;
  }

  refersTo(key: Key, target: Key): boolean {
    return this.#roots.get(keyId(key))?.references.includes(keyId(target)) ?? false;
  }

  /** The other roots that refer to something that this one does. */
  fellowsOf(key: Key): Key[] {
    const root = this.#roots.get(keyId(key));
    return this.#referringTo(root?.references ?? []).filter((each) => each !== root?.key);
  }

  referrersOf(target: Key): Key[] {
    return this.#referringTo([target, { ...target, name: EVERY_NAME }].map(keyId));
  }

  /** In name order, so that the answer changes only when the referrers do. */
  #referringTo(targets: string[]): Key[] {
    const roots = new Set(targets.flatMap((target) => this.#referrers.get(target) ?? []));
    return [...roots].map(({ key }) => key).sort((a, b) => (keyId(a) < keyId(b) ? -1 : 1));
  }
}
