import {
  type Chapter,
  type History,
  historySchema,
  type Hold,
  type Transition,
} from '../api/towpath/history.ts';
import { towpathKinds } from '../api/towpath/kinds.ts';
import { apiVersionOf, type Kind, type KubeObject, timestamp } from '../kube/object.ts';
import type { Write } from '../plan/controller.ts';
import { create, difference, patch } from '../plan/writes.ts';
import type { Candidate, Fact } from './candidate.ts';
import { fitName } from './names.ts';

// The history is brought up to date from what the stored objects show, before any write that could change that. So a
// crash loses no transition, and none is recorded that did not happen.

export const historyLimits = { versions: 10, transitions: 40, images: 10, text: 300 } as const;

const ENDINGS: Transition['what'][] = ['promoted', 'restored', 'aborted', 'superseded'];

export const historyName = ({ kind, group }: Kind, { metadata }: KubeObject): string =>
  fitName(metadata.name, `.${kind.toLowerCase()}.${group}`);

/** Cut between characters, since the server would not store half of one as it was sent. */
const short = (text: string): string =>
  Array.from(text.slice(0, 2 * historyLimits.text))
    .slice(0, historyLimits.text)
    .join('');

/** The transitions since the version was last started. */
const attemptOf = ({ transitions }: Chapter): Transition[] =>
  transitions.slice(
    Math.max(
      transitions.findLastIndex(({ what }) => what === 'started'),
      0,
    ),
  );

const hasEnded = (chapter: Chapter): boolean => attemptOf(chapter).some(({ what }) => ENDINGS.includes(what));

/** Adds a transition. Past the limit, the oldest goes, unless the present attempt began with it. */
export function appended(chapter: Chapter, { at, cause, ...fact }: Fact, now: Date): Chapter {
  const times = [at ?? timestamp(now), chapter.transitions.at(-1)?.at ?? ''];
  const all = [
    ...chapter.transitions,
    { ...fact, at: times.sort().at(-1) ?? '', ...(cause && { cause: short(cause) }) },
  ];
  const start = all.findLast(({ what }) => what === 'started');
  const dropped = all.length > historyLimits.transitions && all.find((each) => each !== start);
  return { ...chapter, transitions: all.filter((each) => each !== dropped) };
}

/** Adds the fact, unless the present attempt has it. */
export function noting(chapter: Chapter, fact: Fact, now: Date): Chapter {
  const attempt = attemptOf(chapter);
  const isRetry = fact.what === 'started' && attempt.some(({ what }) => what === 'aborted');
  return isRetry || attempt.every(({ id }) => id !== fact.id) ? appended(chapter, fact, now) : chapter;
}

/** The history with all that the candidate shows. */
export function updatedHistory(stored: History | undefined, candidate: Candidate, now: Date): History {
  const { edition, lastAbort, stable = stored?.stable } = candidate;
  const previous =
    stored?.stable === undefined
      ? candidate.previous
      : stable === stored.stable
        ? stored.previous
        : stored.stable;
  const history = { versions: [], ...stored, stable, previous };
  if (!edition) return history;

  const last = history.versions.at(-1);
  const isSame = last?.version === edition.id;
  const superseded: Fact = { id: 'superseded', what: 'superseded', cause: `by ${edition.id}` };
  const earlier =
    !last || isSame ? [] : [hasEnded(last) ? last : appended(last, lastAbort ?? superseded, now)];

  const isRestored = earlier.length > 0 && edition.content === stored?.stable;
  const facts = candidate.facts.map((fact): Fact =>
    isRestored && fact.what === 'promoted' ? { id: fact.id, what: 'restored' } : fact,
  );
  // A change cause is often written just after its change, and the next one before its own.
  const description = {
    images: edition.images.slice(0, historyLimits.images).map(short),
    changeCause: edition.changeCause && short(edition.changeCause),
  };
  const begun = isSame ? last : { version: edition.id, transitions: [], images: [] };
  const described = hasEnded(begun) ? begun : { ...begun, ...description };
  const chapter = facts.reduce((each, fact) => noting(each, fact, now), described);
  const versions = [...history.versions.slice(0, -1), ...earlier, chapter].slice(-historyLimits.versions);
  return { ...history, versions, hold: isSame ? history.hold : undefined };
}

export function withLastChapter(history: History, change: (chapter: Chapter) => Chapter): History {
  const last = history.versions.at(-1);
  return last ? { ...history, versions: history.versions.with(-1, change(last)) } : history;
}

/** Keeps the Hold that stands. One that is of another kind or source than the last is a transition. */
export function withHold(history: History, hold: Hold | undefined, now: Date): History {
  const isNews = hold && (hold.kind !== history.hold?.kind || hold.source !== history.hold.source);
  const note = (chapter: Chapter) =>
    isNews ? appended(chapter, { id: 'held', what: 'held', cause: hold.message }, now) : chapter;
  return { ...withLastChapter(history, note), hold };
}

export function saveHistory(
  { kind, object }: Candidate,
  stored: KubeObject | undefined,
  status: History,
): Write[] {
  const { name, namespace, uid } = object.metadata;
  // It does not block its owner's deletion, which would take another right.
  const ownerReferences = [{ apiVersion: apiVersionOf(kind), kind: kind.kind, name, uid, controller: true }];
  const why = { reason: `record the history of ${name}` };
  if (!stored) {
    const metadata = { name: historyName(kind, object), namespace, ownerReferences };
    return create(towpathKinds.history, { metadata, status }, why);
  }
  const changes = { metadata: { ownerReferences }, status: difference(stored.status ?? {}, status) };
  return patch(towpathKinds.history, stored, changes, why);
}

/** Absent if there is none, or if it has been edited into nonsense. */
export const historyIn = (stored: KubeObject | undefined): History | undefined =>
  stored && historySchema.safeParse(stored).data?.status;
