import { type Lineup, lineupOf } from '../../../lambdas/release/lineup.ts';
import type { Application } from '../../../shared/api/shipper/application.ts';
import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { shipperLabels } from '../../../shared/api/shipper/names.ts';
import type {
  CapacityTarget,
  InstallationTarget,
  TrafficTarget,
} from '../../../shared/api/shipper/targets.ts';
import type { ListOptions, Reads } from '../../../shared/kube/api.ts';
import type { KubeObject } from '../../../shared/kube/object.ts';

/** Selects all that is the Application's, in any cluster. */
export const ownedBy = ({ metadata }: KubeObject): ListOptions => ({
  namespace: metadata.namespace,
  labelSelector: `${shipperLabels.application}=${metadata.name}`,
});

export async function readLineup(application: Application, reads: Reads): Promise<Lineup> {
  const own = ownedBy(application);
  const [releases, installations, capacities, traffics] = await Promise.all([
    reads.list(shipperKinds.release, own),
    reads.list<InstallationTarget>(shipperKinds.installationTarget, own),
    reads.list<CapacityTarget>(shipperKinds.capacityTarget, own),
    reads.list<TrafficTarget>(shipperKinds.trafficTarget, own),
  ]);
  return lineupOf(application, releases, { installations, capacities, traffics });
}
