import type { Application } from '../../shared/api/shipper/application.ts';
import { environmentHash } from '../../shared/api/shipper/environment.ts';
import type { KubeObject } from '../../shared/kube/object.ts';
import { isUnrecorded, markedGeneration } from './application/mark.ts';
import { type Lineage, lineageOf, type TargetedRelease } from './lineage.ts';

/** An Application with its Releases. */
export interface Lineup extends Lineage {
  application: Application;
  newest?: TargetedRelease;
  /** The one that an abort would go back to. */
  fallback?: TargetedRelease;
  /** The newest Release has been deleted, and the controller has yet to notice. */
  isAbortPending: boolean;
  /** The template asks for a Release that has yet to be made. */
  isEdited: boolean;
}

export function lineupOf(
  application: Application,
  releases: KubeObject[],
  targets: Parameters<typeof lineageOf>[2] = { installations: [], capacities: [], traffics: [] },
): Lineup {
  const hasLostRelease = releases.some(
    (release) => isUnrecorded(release) && release.metadata.deletionTimestamp,
  );
  return lineupIn(application, lineageOf(application, releases, targets), hasLostRelease);
}

export function lineupIn(application: Application, lineage: Lineage, hasLostRelease = false): Lineup {
  const newest = lineage.versions.at(-1);
  const isAbortPending = markedGeneration(application) > (newest?.generation ?? -1) || hasLostRelease;
  const isEdited =
    !newest ||
    environmentHash(application.spec.template) !== environmentHash(newest.release.spec.environment);
  const fallback = lineage.versions.slice(0, -1).findLast(({ isComplete }) => isComplete);
  return { ...lineage, application, newest, fallback, isAbortPending, isEdited: isEdited && !isAbortPending };
}
