import { type KubeObject, refTo } from '../kube/object.ts';
import { type Key, keyId } from '../plan/key.ts';
import { inScope } from '../plan/scope.ts';
import type { Scope } from '../plan/settings.ts';
import { type Interest, isOfRoots, keyFor, keysFor, reaches } from './intake.ts';
import { Roots } from './roots.ts';
import type { Activity } from './watch.ts';

export type Warn = (message: string, details: Record<string, unknown>) => void;

/** Says which keys an object wakes. It must be shown the roots first. */
export class Wakes {
  readonly #scope: Scope;
  readonly #warn: Warn;
  readonly #roots = new Roots();
  /** Each root that has peers refers to the circle that they make. */
  readonly #circles = new Roots();

  constructor(scope: Scope, warn: Warn) {
    this.#scope = scope;
    this.#warn = warn;
  }

  /** Keeps the roots up to date, and returns what this one refers to. */
  index(interest: Interest, object: KubeObject, { isGone = false } = {}): Key[] {
    const { controller, kind, wakesPeersBy, activity } = interest;
    if (!isOfRoots(interest) && !wakesPeersBy) return [];
    const root = keyFor(controller, refTo(kind, object));
    const isOurs = inScope(this.#scope, kind, object);
    if (wakesPeersBy) {
      // Named as a key is, by the value of the label that its members share.
      const name = isOurs && !isGone && object.metadata.labels?.[wakesPeersBy];
      const circle = name ? [{ ...root, name }] : [];
      if (name) this.#circles.set(root, 'busy', circle);
      else this.#circles.delete(root);
      return circle;
    }
    if (!isOurs) this.#roots.set(root, 'foreign', []);
    else if (isGone) this.#roots.delete(root);
    if (!isOurs || isGone) return [];
    const references = (this.tolerantly(interest, object, interest.references) ?? []).map((ref) =>
      keyFor(controller, ref),
    );
    const active = this.tolerantly(interest, object, () => activity?.(object, new Date()));
    this.#roots.set(root, active ?? 'busy', references);
    return references;
  }

  keysFor(interest: Interest, object: KubeObject): Key[] {
    const { controller, kind, wakesReferrers, wakesNamespace } = interest;
    const roots = wakesNamespace ? this.#roots.of(controller) : [];
    const neighbours = roots.filter((root) => reaches(interest, object.metadata.namespace, root));
    if (!inScope(this.#scope, kind, object)) return neighbours;
    return [
      ...neighbours,
      ...this.#pointedAt(interest, object),
      ...this.peersOf(interest, object),
      ...(wakesReferrers ? this.#roots.referrersOf(keyFor(controller, refTo(kind, object))) : []),
    ];
  }

  peersOf({ controller, kind, wakesPeersBy }: Interest, object: KubeObject): Key[] {
    return wakesPeersBy ? this.#circles.fellowsOf(keyFor(controller, refTo(kind, object))) : [];
  }

  isForeign(key: Key): boolean {
    return this.#roots.activityOf(key) === 'foreign';
  }

  /** Whether the object wakes even a root that is done. */
  insists(interest: Interest, object: KubeObject): boolean {
    return !!interest.holdings || !!this.tolerantly(interest, object, interest.isUnfinished);
  }

  /** For a key that a list has found. One whose root is gone may have something to clear away. */
  activityOf(key: Key, { isInsisted }: { isInsisted: boolean }): Activity {
    const activity = this.#roots.activityOf(key) ?? 'busy';
    if (activity === 'foreign') return 'done';
    return activity === 'done' && isInsisted ? 'busy' : activity;
  }

  /** An invalid object that trips a catalog function must not stop the watch of every other. */
  tolerantly<T>({ kind }: Interest, object: KubeObject, read?: (object: KubeObject) => T): T | undefined {
    try {
      return read?.(object);
    } catch (error) {
      const { namespace, name } = object.metadata;
      this.#warn('cannot read the object', { kind: kind.kind, namespace, name, cause: String(error) });
      return undefined;
    }
  }

  #pointedAt(interest: Interest, object: KubeObject): Key[] {
    const keys = keysFor(interest, object, this.#scope);
    const { controller, kind, holdings } = interest;
    if (!holdings || keys.length === 0) return keys;
    const overreaching = holdings(object.metadata, kind)
      .filter(({ root, part }) => !this.#roots.refersTo(keyFor(controller, root), keyFor(controller, part)))
      .map(({ root }) => keyId(keyFor(controller, root)));
    return keys.filter((key) => overreaching.includes(keyId(key)));
  }
}
