import { EVERY_NAME } from '../../shared/kube/object-set.ts';
import { type Key, keyId } from '../../shared/plan/key.ts';

/**
 * What one run knows of the roots, by name only: what each refers to, and which belong to another instance.
 *
 * It may lag behind the cluster. That loses nothing: the event that corrects it also wakes the root, and does
 * so after whatever was dropped meanwhile.
 */
export class Roots {
  readonly #ours = new Map<string, Key>();
  readonly #foreign = new Set<string>();
  readonly #references = new Map<string, string[]>();
  readonly #referrers = new Map<string, Map<string, Key>>();

  /** A referenced object is named as a key is, under the controller of the root. */
  set(
    root: Key,
    { foreign, gone, references }: { foreign: boolean; gone: boolean; references: Key[] },
  ): void {
    const id = keyId(root);
    if (foreign) this.#foreign.add(id);
    else this.#foreign.delete(id);
    if (foreign || gone) this.#ours.delete(id);
    else this.#ours.set(id, root);

    for (const target of this.#references.get(id) ?? []) {
      const referrers = this.#referrers.get(target);
      referrers?.delete(id);
      if (referrers?.size === 0) this.#referrers.delete(target);
    }
    this.#references.delete(id);

    const targets = references.map(keyId);
    if (targets.length > 0) this.#references.set(id, targets);
    for (const target of targets) {
      this.#referrers.set(target, (this.#referrers.get(target) ?? new Map<string, Key>()).set(id, root));
    }
  }

  of(controller: string): Key[] {
    return [...this.#ours.values()].filter((root) => root.controller === controller);
  }

  isForeign(root: Key): boolean {
    return this.#foreign.has(keyId(root));
  }

  /** The other roots that refer to something that this one does. */
  fellowsOf(root: Key): Key[] {
    const all = (this.#references.get(keyId(root)) ?? []).flatMap((target) => [
      ...(this.#referrers.get(target) ?? []),
    ]);
    return all
      .filter(([id]) => id !== keyId(root))
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([, key]) => key);
  }

  /** In name order, so that the answer changes only when the referrers do. */
  referrersOf(target: Key): Key[] {
    const of = (name: string) => this.#referrers.get(keyId({ ...target, name })) ?? [];
    const referrers = [...new Map([...of(target.name), ...of(EVERY_NAME)])];
    return referrers.sort(([a], [b]) => (a < b ? -1 : 1)).map(([, root]) => root);
  }
}
