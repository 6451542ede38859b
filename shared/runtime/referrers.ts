// The webhook cannot read the cluster, so it cannot know which roots refer to an object. Reconcilers make up for that.
import type { ControllerEntry } from '../catalog/entry.ts';
import { keyFor, reaches } from '../catalog/intake.ts';
import { possibleWatches } from '../catalog/together.ts';
import type { Kube, ListOptions, Reads } from '../kube/api.ts';
import { hasStatus } from '../kube/errors.ts';
import { EVERY_NAME } from '../kube/object-set.ts';
import { type Kind, refTo } from '../kube/object.ts';
import { type Key, keyId } from '../plan/key.ts';
import type { FollowUp } from './lease.ts';
import type { Outcome } from './reconcile.ts';
import { coversNamespace, inScope, namespacesToRead } from '../plan/scope.ts';
import type { Scope, Settings } from '../plan/settings.ts';

const RECHECK_MS = 20_000;

/** The roots that refer to the object that `target` names, from within its namespace if it has one. */
export async function referrersOf(
  target: Key,
  entry: ControllerEntry,
  kube: Pick<Kube, 'pages'>,
  scope: Scope,
): Promise<Key[]> {
  const referrers: Key[] = [];
  const ids = [target, { ...target, name: EVERY_NAME }].map(keyId);
  for (const { kind, references } of entry.watches) {
    if (!references) continue;
    const namespaces =
      kind.namespaced && target.namespace ? [target.namespace] : namespacesToRead(scope, kind);
    for (const namespace of namespaces) {
      // A page at a time, since only the keys are kept.
      for await (const { items } of pagesIfServed(kube, kind, { namespace })) {
        const roots = items.filter(
          (root) =>
            inScope(scope, kind, root) &&
            references(root).some((ref) => ids.includes(keyId(keyFor(entry.name, ref)))),
        );
        referrers.push(...roots.map((root) => keyFor(entry.name, refTo(kind, root))));
      }
    }
  }
  return referrers;
}

async function* pagesIfServed(kube: Pick<Kube, 'pages'>, kind: Kind, options: ListOptions) {
  try {
    yield* kube.pages(kind, options);
  } catch (error) {
    if (!hasStatus(error, 404)) throw error;
  }
}

/** The roots that `target` wakes because of its namespace. */
export async function neighboursOf(
  target: Key,
  entry: ControllerEntry,
  reads: Pick<Reads, 'list'>,
  scope: Scope,
): Promise<Key[]> {
  const watch = possibleWatches(entry).find(
    ({ kind, wakesNamespace }) => wakesNamespace && kind.kind === target.kind,
  );
  const isGlobal = target.namespace === watch?.wakesNamespace?.everywhereFrom;
  if (!watch || !(isGlobal || coversNamespace(scope, target.namespace))) return [];
  const lists = entry.roots.flatMap((kind) =>
    (isGlobal ? namespacesToRead(scope, kind) : [target.namespace]).map(async (namespace) =>
      (await reads.list(kind, { namespace, metadataOnly: true }))
        .filter((root) => inScope(scope, kind, root))
        .map((root) => keyFor(entry.name, refTo(kind, root))),
    ),
  );
  return (await Promise.all(lists)).flat().filter((root) => reaches(watch, target.namespace, root));
}

/**
 * A new Service bears no mark, so the webhook is not told of it. With no watcher either, an invalid root has to
 * look again by itself. So has one that waits for its group, whose members the webhook cannot list.
 */
export function withRecheck(
  next: FollowUp,
  { plan }: Outcome,
  { entry, intake, now }: { entry: ControllerEntry; intake: Settings['intake']; now: number },
): FollowUp {
  const isBlind = intake === 'webhook' && entry.watches.some((watch) => watch.wakesReferrers && watch.marks);
  const awaitsGroup = plan?.holds?.some(
    ({ hold }) => hold.kind === 'AwaitingGroup' || hold.kind === 'GroupStuck',
  );
  if (!isBlind || (plan?.terminal === undefined && !awaitsGroup)) return next;
  return { ...next, at: Math.min(next.at ?? Infinity, now + RECHECK_MS) };
}
