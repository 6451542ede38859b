import { createHash } from 'node:crypto';
import {
  type Interest,
  isOfRoots,
  keyFor,
  keysFor,
  reaches,
  type Source,
} from '../../shared/catalog/intake.ts';
import type { WatchEvent } from '../../shared/kube/api.ts';
import { type KubeObject, refTo } from '../../shared/kube/object.ts';
import { type Key, keyId } from '../../shared/plan/key.ts';
import { inScope } from '../../shared/plan/scope.ts';
import type { Scope } from '../../shared/plan/settings.ts';
import type { Pace } from './outbox.ts';
import { Roots } from './roots.ts';

/** `LISTED` is an object from a list, which may have changed in any way and may hold only metadata. */
export type ChangeType = Exclude<WatchEvent['type'], 'BOOKMARK'> | 'LISTED';

/** Named as a key is, by the value of the label that its members share. */
function circleOf({ controller, kind, wakesPeersBy = '' }: Interest, { metadata }: KubeObject): Key[] {
  const name = metadata.labels?.[wakesPeersBy];
  return name ? [keyFor(controller, { kind, namespace: metadata.namespace, name })] : [];
}

/**
 * Turns changes into keys, and drops those that cannot matter.
 *
 * A version is compared only with the one just before it in the same unbroken watch, so a field that returns
 * to an earlier value is a change like any other. With no such version, as after a handover, it always matters.
 */
export class Changes {
  readonly #scope: Scope;
  readonly #warn: (message: string, details: Record<string, unknown>) => void;
  readonly #roots = new Roots();
  /** Each root that has peers refers to the circle that they make. */
  readonly #circles = new Roots();
  /** By namespace and name. Holds only objects that wake somebody. */
  readonly #previous = new Map<Interest, Map<string, { digest: string; keys: Key[] }>>();

  constructor(scope: Scope, warn: (message: string, details: Record<string, unknown>) => void) {
    this.#scope = scope;
    this.#warn = warn;
  }

  /** Learns about a root without waking it. */
  survey(source: Source, object: KubeObject): void {
    for (const interest of source.interests) this.#index(interest, 'LISTED', object);
  }

  /** For a source that is no longer watched. */
  forget(source: Source): void {
    for (const interest of source.interests) this.#previous.delete(interest);
  }

  keysFor(source: Source, change: ChangeType, object: KubeObject): Key[] {
    return source.interests
      .flatMap((interest) => this.#keysOf(interest, change, object))
      .filter((key) => !this.#roots.isForeign(key));
  }

  /** How soon this change's keys should go, by controller. Commands are changes to a root. */
  paces(source: Source, change: ChangeType, object: KubeObject): Map<string, Pace> {
    const paceOf = (interest: Interest): Pace => {
      if (change !== 'ADDED' && change !== 'MODIFIED') return 'usual';
      if (this.#tolerantly(interest, object, interest.canWait)) return 'patient';
      return isOfRoots(interest) ? 'urgent' : 'usual';
    };
    return new Map(
      source.interests
        .filter(({ wakesPeersBy }) => !wakesPeersBy)
        .map((interest) => [interest.controller, paceOf(interest)]),
    );
  }

  #keysOf(interest: Interest, change: ChangeType, object: KubeObject): Key[] {
    const formerPeers = this.#peersOf(interest, object);
    const references = this.#index(interest, change, object);
    const keys = this.#wokenBy(interest, object);
    const { namespace, name, uid, deletionTimestamp, resourceVersion } = object.metadata;

    const known = this.#previous.get(interest) ?? new Map<string, { digest: string; keys: Key[] }>();
    this.#previous.set(interest, known);
    const id = `${namespace}/${name}`;
    const previous = known.get(id);
    known.delete(id);

    if (keys.length > 0 && (change === 'ADDED' || change === 'MODIFIED')) {
      const fingerprint = this.#tolerantly(interest, object, interest.fingerprint) ?? [resourceVersion];
      const digest = createHash('sha256')
        .update(JSON.stringify([uid, deletionTimestamp, keys, references, fingerprint]))
        .digest('base64');
      known.set(id, { digest, keys });
      if (digest === previous?.digest) return [];
    }
    // A root that the object no longer points at must hear of that too.
    return [
      ...new Map(
        [...keys, ...formerPeers, ...(previous?.keys ?? [])].map((key) => [keyId(key), key]),
      ).values(),
    ];
  }

  #wokenBy(interest: Interest, object: KubeObject): Key[] {
    const { controller, kind, wakesReferrers, wakesNamespace } = interest;
    const roots = wakesNamespace ? this.#roots.of(controller) : [];
    const neighbours = roots.filter((root) => reaches(interest, object.metadata.namespace, root));
    if (!inScope(this.#scope, kind, object)) return neighbours;
    return [
      ...neighbours,
      ...keysFor(interest, object, this.#scope),
      ...this.#peersOf(interest, object),
      ...(wakesReferrers ? this.#roots.referrersOf(keyFor(controller, refTo(kind, object))) : []),
    ];
  }

  #peersOf({ controller, kind, wakesPeersBy }: Interest, object: KubeObject): Key[] {
    return wakesPeersBy ? this.#circles.fellowsOf(keyFor(controller, refTo(kind, object))) : [];
  }

  /** Keeps the roots up to date, and returns what this one refers to. */
  #index(interest: Interest, change: ChangeType, object: KubeObject): Key[] {
    const { controller, kind, wakesPeersBy } = interest;
    if (!isOfRoots(interest) && !wakesPeersBy) return [];
    const root = keyFor(controller, refTo(kind, object));
    const foreign = !inScope(this.#scope, kind, object);
    if (wakesPeersBy) {
      const circle = foreign || change === 'DELETED' ? [] : circleOf(interest, object);
      this.#circles.set(root, { foreign: false, gone: true, references: circle });
      return circle;
    }
    const refs =
      foreign || change === 'DELETED' ? [] : this.#tolerantly(interest, object, interest.references);
    const references = (refs ?? []).map((ref) => keyFor(controller, ref));
    this.#roots.set(root, { foreign, gone: change === 'DELETED', references });
    return references;
  }

  /** An invalid object that trips a catalog function must not stop the watch of every other. */
  #tolerantly<T>({ kind }: Interest, object: KubeObject, read?: (object: KubeObject) => T): T | undefined {
    try {
      return read?.(object);
    } catch (error) {
      const { namespace, name } = object.metadata;
      this.#warn('cannot read the object', { kind: kind.kind, namespace, name, cause: String(error) });
      return undefined;
    }
  }
}
