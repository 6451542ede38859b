import type { ShipperCondition } from '../../../shared/api/shipper/condition.ts';
import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { isTrue, withConditions } from '../../../shared/delivery/conditions.ts';
import type { Kind, KubeObject } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { patch, patchStatus } from '../../../shared/plan/writes.ts';
import type { TargetedRelease } from '../lineage.ts';
import { sum } from '../members/site.ts';
import type { Aspect, Surveyed } from '../survey.ts';
import { unless } from './conditions.ts';
import { reportOn, sadPodsIn } from './pods.ts';

type Conditions = { conditions?: ShipperCondition[] };
type Target = KubeObject & { status?: Conditions & { clusters?: (Conditions & { name: string })[] } };

export function reportTargets(version: TargetedRelease, all: Surveyed[], now: Date): Write[] {
  const { name, installation, capacity, traffic } = version;
  const sites = all.filter((site) => site.version === version);
  const why = (aspect: Aspect) => ({ reason: `report the ${aspect} of ${name}` });

  function statusOf({ status }: Target, aspect: Aspect, detailOf: (site: Surveyed) => object) {
    const overall = (what: 'fault' | 'pending', reason: string) => {
      const causes = sites.flatMap(({ cluster, [aspect]: { [what]: cause } }) =>
        cause ? `${cluster}: ${cause.reason} ${cause.message}` : [],
      );
      return causes.length > 0 ? { reason, message: causes.join('; ') } : undefined;
    };
    const clusters = sites.map((site) => {
      const before = status?.clusters?.find((each) => each.name === site.cluster);
      const values = [unless('Operational', site[aspect].fault), unless('Ready', site[aspect].pending)];
      // A cluster that cannot be read keeps its last figures, which its conditions then qualify.
      const detail = site.problem === undefined ? detailOf(site) : before;
      return {
        ...detail,
        name: site.cluster,
        conditions: withConditions('shipper', before?.conditions, values, now),
      };
    });
    const values = [
      unless('Operational', overall('fault', 'ClustersNotOperational')),
      unless('Ready', overall('pending', 'ClustersNotReady')),
    ];
    return { conditions: withConditions('shipper', status?.conditions, values, now), clusters };
  }

  function throughSubresource(
    kind: Kind,
    target: Target | undefined,
    aspect: Aspect,
    detailOf: (site: Surveyed) => object,
  ) {
    if (!target) return [];
    const after = { ...statusOf(target, aspect, detailOf), observedGeneration: target.metadata.generation };
    return patchStatus(kind, target, { before: target.status ?? {}, after }, why(aspect));
  }

  function reportInstallation(target: Target) {
    const status = statusOf(target, 'installation', () => ({}));
    const spec = isTrue(status, 'Ready') ? { canOverride: false } : undefined;
    return patch(shipperKinds.installationTarget, target, { spec, status }, why('installation'));
  }

  return [
    ...(installation ? reportInstallation(installation) : []),
    ...throughSubresource(shipperKinds.capacityTarget, capacity, 'capacity', capacityAt),
    ...throughSubresource(shipperKinds.trafficTarget, traffic, 'traffic', (site) => trafficAt(site, all)),
  ];
}

function capacityAt({ version, deployment, total, pods }: Surveyed) {
  const availableReplicas = deployment?.status?.availableReplicas ?? 0;
  return {
    availableReplicas,
    achievedPercent: total ? Math.ceil((availableReplicas / total) * 100) : 0,
    ...(pods.length > 0 && { sadPods: sadPodsIn(pods), reports: [reportOn(version.name, pods)] }),
  };
}

function trafficAt({ cluster, listed }: Surveyed, all: Surveyed[]) {
  const here = all.filter((site) => site.cluster === cluster);
  const share = listed.length && listed.length / sum(here, ({ pods }) => pods.length);
  return { achievedTraffic: Math.round(share * sum(here, ({ weight = 0 }) => weight)) };
}
