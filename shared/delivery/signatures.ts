import type { Chapter, History } from '../api/towpath/history.ts';
import { towpathKinds } from '../api/towpath/kinds.ts';
import type { Signature } from '../api/towpath/signature.ts';
import { type Kind, type KubeObject, latestCreatedFirst } from '../kube/object.ts';
import type { Write } from '../plan/controller.ts';
import { remove } from '../plan/writes.ts';
import { appended, withLastChapter } from './history.ts';
import type { Rulebook } from './policies.ts';

// Approvals and Overrides: which of them count, and how the history keeps them.

/** A history keeps this many for one version. Any more still count. */
const MAX_RECORDED = 40;

/** Those for this version of this release. One that an earlier release of the same version used does not count again. */
export function signaturesFor(
  all: Signature[],
  { metadata }: KubeObject,
  version: string,
  history: History,
): Signature[] {
  const isCurrent = history.versions.at(-1)?.version === version;
  const spent = history.versions
    .slice(0, isCurrent ? -1 : undefined)
    .flatMap(({ signatures = [] }) => signatures);
  return all.filter(
    ({ metadata: { uid }, spec }) =>
      spec.release.uid === metadata.uid && spec.version === version && !spent.includes(uid),
  );
}

export const isIn = ({ spec }: Signature, groups: string[]): boolean =>
  groups.some((group) => spec.by.groups.includes(group));

export function withSignatures(
  history: History,
  { approvals, overrides }: Rulebook,
  object: KubeObject,
  now: Date,
): History {
  const note =
    (what: 'approved' | 'overridden') =>
    (chapter: Chapter, { metadata, spec }: Signature) => {
      const { signatures = [] } = chapter;
      if (signatures.includes(metadata.uid) || signatures.length >= MAX_RECORDED) return chapter;
      const actor = { name: spec.by.name, isProven: true };
      const fact = { id: metadata.uid, what, at: metadata.creationTimestamp, cause: spec.reason, actor };
      return { ...appended(chapter, fact, now), signatures: [...signatures, metadata.uid] };
    };
  return withLastChapter(history, (chapter) => {
    const own = (all: Signature[]) =>
      signaturesFor(all, object, chapter.version, history).toSorted((a, b) => latestCreatedFirst(b, a));
    return own(overrides).reduce(note('overridden'), own(approvals).reduce(note('approved'), chapter));
  });
}

/** They go with the last record of their use, or they would count again. */
export function pruneSignatures(
  { approvals, overrides }: Rulebook,
  before: History | undefined,
  after: History,
): Write[] {
  const uidsIn = (history?: History) => history?.versions.flatMap(({ signatures = [] }) => signatures) ?? [];
  const forgotten = uidsIn(before).filter((uid) => !uidsIn(after).includes(uid));
  const prune = (kind: Kind, all: Signature[]) =>
    all
      .filter(({ metadata }) => forgotten.includes(metadata.uid))
      .flatMap((each) =>
        remove(kind, each, { reason: `delete ${each.metadata.name}, whose version has left the history` }),
      );
  return [...prune(towpathKinds.approval, approvals), ...prune(towpathKinds.override, overrides)];
}
