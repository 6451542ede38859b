import type { ListOptions, Reads } from '../kube/api.ts';
import { kinds } from '../kube/kinds.ts';
import { refId } from '../kube/object-set.ts';
import { isSameKind, type Kind, type KubeObject, type Ref, refTo } from '../kube/object.ts';
import { isSelected } from '../kube/selection.ts';

/** How long the answer to a list that `lasts` may serve. */
const LASTS_MS = 2000;

const BUILT_IN: Kind[] = Object.values(kinds);

interface Answer {
  kind: Kind;
  /** Whether the request would have returned this object. */
  covers(object: KubeObject): boolean;
  objects: Promise<KubeObject[]>;
  options?: ListOptions;
  at: number;
  /** For a read by name. */
  ref?: Ref;
}

/**
 * The reads of one reconcile in one cluster. It keeps the answers, with our own writes laid over them, so that a pass
 * which only reports or ends can be planned with no request.
 */
export class Readings implements Reads {
  /** While set, whatever the last pass read is not read again. */
  isRecalling = false;
  readonly #kube: Reads;
  readonly #clock: () => Date;
  #fresh: string | undefined;
  readonly #answers = new Map<string, Answer>();
  /** What would differ after an edit or a command, for each object as it was last read or written. */
  readonly #stamps = new Map<string, unknown>();

  constructor(kube: Reads, clock: () => Date) {
    this.#kube = kube;
    this.#clock = clock;
  }

  async get<T extends KubeObject>(ref: Ref, options?: ListOptions): Promise<T | undefined> {
    const covers = (object: KubeObject) => refId(refTo(ref.kind, object)) === refId(ref);
    const ask = async () => [await this.#kube.get(ref)].filter((object) => !!object);
    return (await this.#answer(ref, { kind: ref.kind, covers, options, ref }, ask))[0] as T | undefined;
  }

  list<T extends KubeObject>(kind: Kind, options: ListOptions = {}): Promise<T[]> {
    const covers = (object: KubeObject) => isSelected(object, options);
    return this.#answer([kind, options], { kind, covers, options }, () =>
      this.#kube.list(kind, options),
    ) as Promise<T[]>;
  }

  async dryRunCreate<T extends KubeObject>(...request: Parameters<Reads['dryRunCreate']>): Promise<T> {
    const ask = async () => [await this.#kube.dryRunCreate(...request)];
    return (await this.#answer(request, { kind: request[0], covers: () => false }, ask))[0] as T;
  }

  /** Before a pass that reads afresh. The reply to a write that has only just ended is as fresh as a read would be. */
  forget(justWritten?: Ref): void {
    this.#fresh = justWritten && refId(justWritten);
    this.#drop((answer) => {
      const hasLapsed = answer.options?.lasts && this.#clock().getTime() - answer.at >= LASTS_MS;
      return !this.#isFresh(answer) && (!!hasLapsed || !this.#servesAgain(answer));
    });
  }

  /** After a sign that somebody else is at work. */
  doubt(): void {
    this.#drop(({ options }) => !!options?.lasts);
  }

  /** Takes in an object as the server stored it after a write of ours. */
  learn(kind: Kind, object: KubeObject): void {
    this.#stamp(kind, object);
    const id = refId(refTo(kind, object));
    for (const answer of this.#answers.values()) {
      if (!isSameKind(answer.kind, kind)) continue;
      const kept = answer.covers(object) ? [object] : [];
      answer.objects = answer.objects.then((objects) => {
        const index = objects.findIndex((each) => refId(refTo(kind, each)) === id);
        return index < 0 ? [...objects, ...kept] : objects.toSpliced(index, 1, ...kept);
      });
      // A read that failed is reported by whoever asks for it.
      answer.objects.catch(() => undefined);
    }
  }

  #answer(
    request: unknown,
    about: Omit<Answer, 'objects' | 'at'>,
    ask: () => Promise<KubeObject[]>,
  ): Promise<KubeObject[]> {
    const id = JSON.stringify(request);
    const known = this.#answers.get(id);
    if (known && (this.isRecalling || this.#isFresh(known) || this.#servesAgain(about))) return known.objects;
    const objects = ask().then((found) => {
      const changed = found.filter((object) => about.covers(object) && this.#stamp(about.kind, object));
      if (changed.length > 0 && !about.options?.lasts) this.doubt();
      return found;
    });
    this.#answers.set(id, { ...about, objects, at: this.#clock().getTime() });
    return objects;
  }

  #isFresh({ ref }: Answer): boolean {
    return !!ref && refId(ref) === this.#fresh;
  }

  #servesAgain({ options }: Pick<Answer, 'options'>): boolean {
    return !!(options?.mayLag ?? options?.lasts);
  }

  /** Whether it differs from the last. The status of a built-in kind is always moving, and carries no command. */
  #stamp(kind: Kind, object: KubeObject): boolean {
    const { uid, generation, resourceVersion } = object.metadata;
    const stamp = BUILT_IN.includes(kind) ? generation : resourceVersion;
    const hasChanged = this.#stamps.has(uid) && this.#stamps.get(uid) !== stamp;
    this.#stamps.set(uid, stamp);
    return hasChanged;
  }

  #drop(isStale: (answer: Answer) => boolean): void {
    for (const [id, answer] of this.#answers) if (isStale(answer)) this.#answers.delete(id);
  }
}

/** An object as one pass read it. */
export interface Seen {
  kind: Kind;
  object: KubeObject;
}

/** The same reads, which add to `seen` every object that they return. */
export const noting = (reads: Reads, seen: Seen[]): Reads => ({
  dryRunCreate: (...request) => reads.dryRunCreate(...request),
  async get<T extends KubeObject>(ref: Ref, options?: ListOptions) {
    const object = await reads.get<T>(ref, options);
    if (object) seen.push({ kind: ref.kind, object });
    return object;
  },
  async list<T extends KubeObject>(kind: Kind, options?: ListOptions) {
    const objects = await reads.list<T>(kind, options);
    for (const object of objects) seen.push({ kind, object });
    return objects;
  },
});
