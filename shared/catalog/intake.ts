import { apiVersionOf, type Kind, type NewMeta, type Ref } from '../kube/object.ts';
import { type Key, keySchema } from '../runtime/key.ts';
import { coversNamespace, namespacesToRead } from '../runtime/scope.ts';
import type { Scope, Settings } from '../runtime/settings.ts';
import type { Access, ControllerEntry } from './entry.ts';
import { catalog } from './index.ts';
import { itself, type Watch } from './watch.ts';

/** One controller's interest in a kind. */
export interface Interest extends Watch {
  controller: string;
}

/** One list or watch request, shared by every controller that wants it. */
export interface Source {
  /** Reads well in a log, and names a checkpoint: "apps/v1/replicasets in shop". */
  id: string;
  kind: Kind;
  /** Absent means the whole cluster. */
  namespace?: string;
  interests: Interest[];
}

export function sourcesFor(entries: readonly ControllerEntry[], scope: Scope): Source[] {
  const sources = new Map<string, Source>();
  for (const { name, watches } of entries) {
    for (const watch of watches) {
      const { kind } = watch;
      for (const namespace of namespacesToRead(scope, kind)) {
        const id = `${apiVersionOf(kind)}/${kind.plural}${namespace ? ` in ${namespace}` : ''}`;
        const source = sources.get(id) ?? { id, kind, namespace, interests: [] };
        source.interests.push({ ...watch, controller: name });
        sources.set(id, source);
      }
    }
  }
  return [...sources.values()];
}

/** The sources of the controllers that have a queue. */
export const enabledSources = ({ queues, scope }: Settings): Source[] =>
  sourcesFor(
    catalog.filter(({ name }) => name in queues),
    scope,
  );

/** Whether the objects are roots of the controller, so that its keys name them. */
export const isOfRoots = (interest: Interest): boolean => interest.wakes.includes(itself);

export const keyFor = (controller: string, { kind, namespace = '', name }: Ref): Key => ({
  controller,
  kind: kind.kind,
  namespace: kind.namespaced ? namespace : '',
  name,
});

/**
 * The keys that an object points at. Anyone can write an annotation, so a key that would be malformed or in a
 * namespace outside the scope is left out. Whether the object itself is in scope is for the caller to ask.
 */
export const keysFor = ({ controller, kind, wakes }: Interest, metadata: NewMeta, scope: Scope): Key[] =>
  wakes
    .flatMap((route) => route(metadata, kind))
    .filter((root) => !root.kind.namespaced || coversNamespace(scope, root.namespace ?? ''))
    .map((root) => keyFor(controller, root))
    .filter((key) => keySchema.safeParse(key).success);

/** What the watcher may do in the cluster. Resync uses only `list`. */
export const intakeAccess = (entries: readonly ControllerEntry[]): Access[] =>
  sourcesFor(entries, {}).map(({ kind, interests }) => ({
    kind,
    verbs: ['list', 'watch'],
    why: `notice changes for: ${[...new Set(interests.map(({ controller }) => controller))].join(', ')}`,
  }));
