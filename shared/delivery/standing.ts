import type { Chapter } from '../api/towpath/history.ts';
import type { Kind, KubeObject } from '../kube/object.ts';
import type { Summary } from './summary.ts';

/** How one release stands in a snapshot, for those who are to be told. */
export interface ReleaseStanding {
  kind: Kind;
  object: KubeObject;
  summary: Summary;
  /** Its history, brought up to date. */
  versions: Chapter[];
  /** Another controller runs it, and this one only records Events about it. */
  isGuest?: true;
}

/** What a controller adds if people can subscribe to its Events. */
export interface Newsworthy<Snapshot> {
  /** Pure. */
  standingsIn(snapshot: Snapshot, now: Date): ReleaseStanding[];
}
