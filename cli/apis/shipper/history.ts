import { isUnrecorded, markedGeneration } from '../../../lambdas/release/application/mark.ts';
import { type Lineage, lineageOf, type TargetedRelease } from '../../../lambdas/release/lineage.ts';
import type { Application } from '../../../shared/api/shipper/application.ts';
import { environmentHash } from '../../../shared/api/shipper/environment.ts';
import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { shipperLabels } from '../../../shared/api/shipper/names.ts';
import type {
  CapacityTarget,
  InstallationTarget,
  TrafficTarget,
} from '../../../shared/api/shipper/targets.ts';
import type { ListOptions, Reads } from '../../../shared/kube/api.ts';
import type { KubeObject } from '../../../shared/kube/object.ts';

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

/** Selects all that is the Application's, in any cluster. */
export const ownedBy = ({ metadata }: KubeObject): ListOptions => ({
  namespace: metadata.namespace,
  labelSelector: `${shipperLabels.application}=${metadata.name}`,
});

export function historyOf(
  application: Application,
  releases: KubeObject[],
  targets: Parameters<typeof lineageOf>[2] = { installations: [], capacities: [], traffics: [] },
): Lineup {
  const lineage = lineageOf(application, releases, targets);
  const newest = lineage.versions.at(-1);
  const isAbortPending =
    markedGeneration(application) > (newest?.generation ?? -1) ||
    releases.some((release) => isUnrecorded(release) && release.metadata.deletionTimestamp);
  const isEdited =
    !newest ||
    environmentHash(application.spec.template) !== environmentHash(newest.release.spec.environment);
  const fallback = lineage.versions.slice(0, -1).findLast(({ isComplete }) => isComplete);
  return { ...lineage, application, newest, fallback, isAbortPending, isEdited: isEdited && !isAbortPending };
}

export async function readHistory(application: Application, reads: Reads): Promise<Lineup> {
  const own = ownedBy(application);
  const [releases, installations, capacities, traffics] = await Promise.all([
    reads.list(shipperKinds.release, own),
    reads.list<InstallationTarget>(shipperKinds.installationTarget, own),
    reads.list<CapacityTarget>(shipperKinds.capacityTarget, own),
    reads.list<TrafficTarget>(shipperKinds.trafficTarget, own),
  ]);
  return historyOf(application, releases, { installations, capacities, traffics });
}
