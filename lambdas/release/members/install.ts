import { memberAnnotations, shipperLabels } from '../../../shared/api/shipper/names.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { lookup } from '../../../shared/kube/object-set.ts';
import { type Kind, type KubeObject, refTo } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { create, inCluster, patch } from '../../../shared/plan/writes.ts';
import type { ChartObject } from '../charts/manifests.ts';
import { describe } from '../charts/workload.ts';
import type { Lineage, TargetedRelease } from '../lineage.ts';
import type { Holdings, Observed } from '../snapshot.ts';
import { anchorName, footingOf, isOwnedBy, leftoversIn, ownerReference } from './anchor.ts';
import { withFields, withRemovals } from './fields.ts';
import { failed, type Site, unreachable, type Upkeep } from './site.ts';

/** The Release whose chart the shared objects in a cluster follow. */
const holderIn = (cluster: string, { active }: Lineage): TargetedRelease | undefined =>
  active.findLast(({ clusters }) => clusters.includes(cluster));

/** The Releases whose objects must be checked. A leftover may have changed what it shared with the holder. */
export function toInstallIn(cluster: string, holdings: Holdings, lineage: Lineage): TargetedRelease[] {
  const reclaims = leftoversIn(cluster, holdings, lineage).length > 0 && holderIn(cluster, lineage);
  return [lineage.incumbent, lineage.head]
    .filter((version) => version !== undefined)
    .filter(({ clusters }) => clusters.includes(cluster))
    .filter((version) => version === reclaims || !footingOf(version.name, holdings).isInstalled);
}

export function keepInstalled(site: Site, snapshot: Observed): Upkeep {
  const upkeep = unreachable(site) ?? install(site, snapshot);
  // One that is installed can carry traffic, even if it cannot take its shared objects back.
  if (site.isInstalled) return { ...upkeep, pending: undefined };
  return { pending: { reason: 'InProgress', message: 'it is not installed' }, ...upkeep };
}

function install(site: Site, { lineage, members, charts, live }: Observed): Upkeep {
  const { version, cluster, anchor } = site;
  const { name, release, installation } = version;
  const inMember = (writes: Write[]) => ({ writes: inCluster(cluster, writes) });
  if (!installation) return { writes: [] };
  const data = { InstallationTargetUID: installation.metadata.uid };
  const why = { reason: `anchor ${name} in ${cluster}` };
  // A Release that is made again has the same name and environment, so it keeps the pods of the last.
  const adopt = anchor ? patch(kinds.configMap, anchor, { data }, why) : [];
  if (adopt.length > 0) return inMember(adopt);

  const [holdings, chart, found] = [members.get(cluster), charts.get(name), live.get(cluster)];
  if (!chart || !holdings?.ok || !toInstallIn(cluster, holdings.value, lineage).includes(version)) {
    return { writes: [] };
  }
  if (!chart.ok) return failed({ reason: 'ChartError', message: chart.message });
  if (!found?.ok) return failed({ reason: 'InternalError', message: found?.problem ?? 'nothing was read' });

  const objects = chart.value.objects.map((each) => ({
    ...each,
    existing: lookup(found.value, refTo(each.kind, each.object)),
  }));
  const { namespace, labels } = release.metadata;
  for (const { kind, object, existing } of objects) {
    const owner = existing?.metadata.labels?.[shipperLabels.application];
    if (existing && kind.kind !== kinds.namespace.kind && owner !== labels?.[shipperLabels.application]) {
      const message = `${describe(object)} already exists, and is not this Application's`;
      return { ...failed({ reason: 'OwnershipConflict', message }), mayMend: true };
    }
    if (existing?.metadata.deletionTimestamp) {
      return {
        writes: [],
        pending: { reason: 'InProgress', message: `${describe(object)} is being deleted` },
        mayMend: true,
      };
    }
  }
  if (!anchor) {
    const metadata = {
      name: anchorName(name),
      namespace,
      labels: { ...labels, [shipperLabels.release]: name },
    };
    return inMember(create(kinds.configMap, { metadata, data }, why));
  }

  const isHolder = holderIn(cluster, lineage) === version;
  const done = { metadata: { annotations: { [memberAnnotations.installed]: 'true' } } };
  return inMember([
    // Taking shared objects back must not run a finished Job again.
    ...objects
      .filter(({ existing }) => existing || !site.isInstalled)
      .flatMap((each) => apply(each, { name, cluster, anchor, isHolder })),
    ...patch(kinds.configMap, anchor, done, { reason: `record that ${name} is installed in ${cluster}` }),
  ]);
}

function apply(
  { kind, object, existing }: { kind: Kind; object: ChartObject; existing?: KubeObject },
  {
    name,
    cluster,
    anchor,
    isHolder,
  }: { name: string; cluster: string; anchor: KubeObject; isHolder: boolean },
): Write[] {
  const what = `${describe(object)} for ${name} in ${cluster}`;
  const ownerReferences = ownersFor(object, existing, anchor);
  const whole = object.metadata.name.includes(name) ? object : withFields(object);
  const wanted = { ...whole, metadata: { ...whole.metadata, ownerReferences } };

  if (!existing) return create(kind, wanted, { reason: `create ${what}` });
  if (kind.kind === kinds.namespace.kind) return [];
  return isHolder && existing.metadata.labels?.[shipperLabels.ownedBy] !== name
    ? patch(kind, existing, withRemovals(wanted, existing), { reason: `update ${what}` })
    : patch(kind, existing, { metadata: { ownerReferences } }, { reason: `keep ${what}` });
}

/** Absent when they need no change. What may hold data has no anchor for an owner, and so outlives every Release. */
function ownersFor(object: ChartObject, existing: KubeObject | undefined, anchor: KubeObject) {
  const owners = existing?.metadata.ownerReferences ?? [];
  const isKept =
    object.kind === 'PersistentVolumeClaim' ||
    object.metadata.annotations?.['helm.sh/resource-policy'] === 'keep';
  // A Release is installed only while its anchor owns these.
  const isEssential = object.kind === 'Deployment' || object.kind === 'Service';
  if (isKept && !isEssential) {
    const others = owners.filter(({ kind, name }) => kind !== 'ConfigMap' || !name.endsWith(anchorName('')));
    return others.length < owners.length ? others : undefined;
  }
  const canBeOwned = object.metadata.namespace === anchor.metadata.namespace;
  return canBeOwned && !(existing && isOwnedBy(existing, anchor))
    ? [...owners, ownerReference(kinds.configMap, anchor)]
    : undefined;
}
