import type { PodTemplate } from '../api/core.ts';
import type { Transition } from '../api/towpath/history.ts';
import { CHANGE_CAUSE } from '../api/towpath/names.ts';
import { type Kind, type KubeObject, managersOf } from '../kube/object.ts';
import type { Edition } from '../plan/controller.ts';
import type { Summary } from './summary.ts';

/** A transition that the stored objects show. `at` is absent if they do not say when. */
export type Fact = Omit<Transition, 'at'> & { at?: string };

/** One release, in the terms that all four APIs share. It tells only of what is stored, never of what is planned. */
export interface Candidate {
  kind: Kind;
  object: KubeObject;
  summary: Summary;
  /** The object with what it refers to filled in, if templates expect that. */
  filled?: KubeObject;
  /** Absent while there is no telling. */
  edition?: Edition & { images: string[]; changeCause?: string };
  /** The `content` that is stable, and the one that seems to have been before it. Each is absent if it is not known. */
  stable?: string;
  previous?: string;
  /** What is true of that edition now, in order. The history keeps those that are news. */
  facts: Fact[];
  /** What time alone has made true. It is recorded only when the planner acts on it. */
  due?: Fact;
  /** How the edition before it ended, if it was aborted and has left nothing behind that says so. */
  lastAbort?: Fact;
  /** It needs its place under a cap. */
  isRunning: boolean;
  /** Nothing but a retreat can follow, so no policy need be read. */
  isRetreating?: boolean;
  /** The releases that it waits for, or that wait for it. They share a place under a cap, or they could deadlock. */
  team?: { name: string; others: KubeObject[] };
}

export const imagesIn = (template: PodTemplate | undefined): string[] =>
  ((template?.spec?.containers ?? []) as { image?: string }[]).flatMap(({ image }) => image ?? []);

export const changeCauseOf = ({ metadata }: KubeObject): string | undefined =>
  metadata.annotations?.[CHANGE_CAUSE];

/** The client that last wrote a field, by the name that it gave itself. */
export function claimedWriter(object: KubeObject, part: string, field: string): Transition['actor'] {
  const name = managersOf(object, part, field).at(-1)?.manager;
  return name ? { name, isProven: false } : undefined;
}
