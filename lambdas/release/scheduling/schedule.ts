import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { releaseAnnotations } from '../../../shared/api/shipper/names.ts';
import type { Hold } from '../../../shared/api/towpath/history.ts';
import { shipperBlockOn } from '../../../shared/delivery/blocks.ts';
import type { Kind, KubeObject } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { create, eventAbout, patch } from '../../../shared/plan/writes.ts';
import { hasBegun, namesIn, recordedSize, type TargetedRelease } from '../lineage.ts';
import { type Footing, footingOf, isOwnedBy, ownerReference } from '../members/anchor.ts';
import { isEnabled } from '../members/site.ts';
import type { Observed, Ruled } from '../snapshot.ts';
import { BLOCKED, type Cause } from '../status/conditions.ts';
import { stepsOf } from '../strategy/course.ts';
import { chooseClusters } from './choose.ts';

export interface Scheduling {
  writes: Write[];
  /** Why the Release is not scheduled. */
  obstacle?: Cause;
  hold?: Hold;
}

/** Chooses a Release's clusters once, and keeps its three targets listing them. */
export function schedule(version: TargetedRelease, snapshot: Ruled): Scheduling {
  const { name, release } = version;
  const { application, clusters, charts } = snapshot;
  // A Release that has begun and lost its clusters is being repaired, which only a block stops.
  const hold = hasBegun(version) ? shipperBlockOn(release, snapshot.blocks) : snapshot.holdAt(version, 0);
  const blocked = hold && { writes: [], hold, obstacle: { reason: BLOCKED, message: hold.message } };
  const chart = charts.get(name);
  if (blocked && !hasBegun(version)) return blocked;
  const unrendered = chart?.ok === false &&
    !hasBegun(version) && { reason: chart.reason, message: chart.message };
  if (namesIn(release.metadata.annotations?.[releaseAnnotations.clusters]).length > 0) {
    return unrendered ? { writes: [], obstacle: unrendered } : { writes: keepTargets(version, snapshot) };
  }

  if (blocked) return blocked;
  const choice = chooseClusters(
    application.metadata.name,
    release.spec.environment.clusterRequirements,
    clusters,
  );
  if (!choice.ok) return { writes: [], obstacle: { reason: choice.reason, message: choice.message } };
  if (unrendered) return { writes: [], obstacle: unrendered };
  const annotations = { [releaseAnnotations.clusters]: choice.clusters.join() };
  const where = choice.clusters.join(', ');
  const events = [
    eventAbout(shipperKinds.release, release, { reason: 'ClustersSelected', message: `Chose ${where}` }),
  ];
  const reason = `schedule ${name} in ${where}`;
  return { writes: patch(shipperKinds.release, release, { metadata: { annotations } }, { reason, events }) };
}

function keepTargets(version: TargetedRelease, { charts, members }: Observed): Write[] {
  const { name, release, clusters, installation, capacity, traffic } = version;
  const { chart, values } = release.spec.environment;
  const rendered = charts.get(name);
  const total = recordedSize(version) ?? (rendered?.ok ? rendered.value.replicas : undefined);

  /** A new entry starts from what the cluster has, so that a target which was deleted takes nothing down. */
  const entries = <T extends { name: string }>(
    listed: T[] = [],
    found: (footing: Footing) => Omit<T, 'name'> | undefined,
  ) =>
    clusters.flatMap((cluster) => {
      const [entry, read] = [listed.find((each) => each.name === cluster), members.get(cluster)];
      const start = read?.ok ? found(footingOf(name, read.value)) : undefined;
      return (entry ?? start) ? [{ name: cluster, ...start, ...entry }] : [];
    });
  const sizes = entries(capacity?.spec.clusters, ({ deployment }) =>
    total === undefined
      ? undefined
      : { percent: percentOf(deployment?.spec.replicas ?? 0, total), totalReplicaCount: total },
  );
  const weights = entries(traffic?.spec.clusters, ({ pods }) => ({
    weight: pods.some(isEnabled) ? stepsOf(version)[release.spec.targetStep]?.traffic.contender || 1 : 0,
  }));

  const owners = { ownerReferences: [ownerReference(shipperKinds.release, release)] };
  const keep = (kind: Kind, target: KubeObject | undefined, spec: object, atFirst: object = {}) => {
    if (target) {
      const changes = { spec, ...(!isOwnedBy(target, release) && { metadata: owners }) };
      return patch(kind, target, changes, { reason: `list the clusters of ${name} in its ${kind.kind}` });
    }
    const metadata = {
      name,
      namespace: release.metadata.namespace,
      labels: release.metadata.labels,
      ...owners,
    };
    return create(
      kind,
      { metadata, spec: { ...spec, ...atFirst } },
      { reason: `create ${kind.kind} ${name}` },
    );
  };
  return [
    ...keep(
      shipperKinds.installationTarget,
      installation,
      { clusters },
      { canOverride: true, chart, values },
    ),
    ...keep(shipperKinds.capacityTarget, capacity, { clusters: sizes }),
    ...keep(shipperKinds.trafficTarget, traffic, { clusters: weights }),
  ];
}

/** The least percentage that gives this many replicas. */
const percentOf = (replicas: number, total: number): number =>
  replicas === 0 ? 0 : replicas >= total ? 100 : Math.floor((100 * (replicas - 1)) / total) + 1;
