import type { Kube } from '../../shared/kube/api.ts';
import { type Kind, type Ref, refTo } from '../../shared/kube/object.ts';

export interface Revision {
  kind: Kind;
  isDeleted: boolean;
  object: any;
}

/** One namespace, as it stood at some revision. */
export class State {
  readonly #objects = new Map<string, Map<string, any>>();

  get({ kind, name }: Pick<Ref, 'kind' | 'name'>): any {
    return this.#ofKind(kind).get(name);
  }

  all(kind: Kind): any[] {
    return [...this.#ofKind(kind).values()];
  }

  take({ kind, isDeleted, object }: Revision): void {
    if (isDeleted) this.#ofKind(kind).delete(object.metadata.name);
    else this.#ofKind(kind).set(object.metadata.name, object);
  }

  #ofKind({ group, kind }: Kind): Map<string, any> {
    const id = `${group}/${kind}`;
    return this.#objects.get(id) ?? this.#objects.set(id, new Map()).get(id)!;
  }
}

/** Sees every state in turn, and throws at one that breaks a promise. */
export type Referee = (state: State) => void;

const numberOf = (object: any) => Number(object.metadata.resourceVersion);

/** Every change there has been to objects of these kinds. One etcd numbers them all, so they have a single order. */
export async function readHistory(kube: Kube, kinds: Kind[]): Promise<Revision[]> {
  const revisions: Revision[] = [];
  for (const kind of kinds) {
    // A watch does not say when it has caught up, so a last change marks the end.
    const survivor = (await kube.list(kind)).find(({ metadata }) => !metadata.deletionTimestamp);
    if (!survivor) continue;
    const annotations = { 'end-of-history': String(Date.now()) };
    const end = numberOf(await kube.mergePatch(refTo(kind, survivor), { metadata: { annotations } }));
    let last = 0;
    for await (const { type, object } of kube.watch(kind, { resourceVersion: '1', timeoutSeconds: 300 })) {
      if (type === 'BOOKMARK') continue;
      revisions.push({ kind, isDeleted: type === 'DELETED', object });
      if ((last = numberOf(object)) >= end) break;
    }
    if (last < end) throw new Error(`The history of ${kind.plural} stops at revision ${last} of ${end}`);
  }
  return revisions.sort((a, b) => numberOf(a.object) - numberOf(b.object));
}

/** The first broken promise, if there is one. */
export function judge(revisions: Revision[], referee: Referee): string | undefined {
  const state = new State();
  for (const revision of revisions) {
    state.take(revision);
    try {
      referee(state);
    } catch (error) {
      const { kind, object } = revision;
      return `${(error as Error).message} (at revision ${numberOf(object)}, of ${kind.kind} ${object.metadata.name})`;
    }
  }
  return undefined;
}
