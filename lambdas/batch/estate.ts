import type { Pod } from '../../shared/api/core.ts';
import type { Match, WorkloadName, WorkloadStatus } from '../../shared/api/kusionstack/fields.ts';
import { kusionAnnotations, kusionFinalizers, kusionLabels } from '../../shared/api/kusionstack/names.ts';
import { progressingInfoOf } from '../../shared/api/kusionstack/progressing-info.ts';
import { type Run, targetsOf } from '../../shared/api/kusionstack/run.ts';
import { matchesSelector } from '../../shared/api/selector.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import type { KubeObject } from '../../shared/kube/object.ts';
import type { KubeEvent, Write } from '../../shared/plan/controller.ts';
import { edit, inCluster, patch, remove } from '../../shared/plan/writes.ts';
import type { Accessor, WorkloadCounts, WorkloadObject } from '../../shared/workloads/accessor.ts';

/** The name of the cluster that holds the Rollout. */
export const HOME = '';

/** The workloads of one kind in a namespace, across clusters. */
export interface Estate {
  accessor: Accessor;
  /** Sorted by cluster and then name. Canary copies are among them. */
  workloads: Workload[];
  /** Why each of these clusters could not be read. Nothing is known of their workloads. */
  unreachable: ReadonlyMap<string, string>;
}

export interface Workload extends WorkloadCounts {
  cluster: string;
  name: string;
  accessor: Accessor;
  object: WorkloadObject;
  /** Whether its status describes its present spec. */
  isObserved: boolean;
  /** Its pods of a revision that is neither the stable nor the updated one, and that are due to be replaced. */
  strays: Pod[];
}

export function workloadOf(
  accessor: Accessor,
  cluster: string,
  object: WorkloadObject,
  pods: Pod[] = [],
): Workload {
  const progress = accessor.progress(object);
  const isObserved = progress.observedGeneration === object.metadata.generation;
  const strays = accessor.strays?.among(object, pods) ?? [];
  return { ...progress, cluster, name: object.metadata.name, accessor, object, isObserved, strays };
}

export const isCanaryResource = ({ metadata }: KubeObject): boolean =>
  metadata.labels?.[kusionLabels.canary] === 'true';

export const isReady = ({ metadata, status }: Pod): boolean =>
  !metadata.deletionTimestamp &&
  (status?.conditions ?? []).some((each) => each.type === 'Ready' && each.status === 'True');

export function matches({ selector, names = [] }: Match, { cluster, name, object }: Workload): boolean {
  if (selector) return matchesSelector(selector, object.metadata.labels);
  return names.some((each) => each.name === name && (!each.cluster || each.cluster === cluster));
}

const isReleasable = ({ object }: Workload) =>
  !object.metadata.deletionTimestamp && !isCanaryResource(object);

export const select = (estate: Estate | undefined, match: Match = {}): Workload[] =>
  estate?.workloads.filter((workload) => isReleasable(workload) && matches(match, workload)) ?? [];

export const isNamed = ({ cluster = HOME, name }: Partial<WorkloadName>, workload: Workload): boolean =>
  workload.cluster === cluster && workload.name === name;

export const find = (estate: Estate, name: WorkloadName): Workload | undefined =>
  estate.workloads.find((workload) => isNamed(name, workload) && isReleasable(workload));

/** The workloads that any step of the run names. */
export const targetedBy = ({ spec }: Run, estate: Estate | undefined): Workload[] =>
  (estate?.workloads ?? []).filter((each) => targetsOf(spec).some((target) => isNamed(target, each)));

/** Where a Rollout or a topology looks for workloads. */
export function clustersOf({ metadata }: KubeObject, match: Match = {}): string[] {
  const listed = metadata.annotations?.[kusionAnnotations.memberClusters]?.split(',') ?? [];
  const named = match.names?.map(({ cluster = HOME }) => cluster) ?? [];
  return [HOME, ...listed.map((name) => name.trim()), ...named];
}

export const inPlace = (cluster = HOME): string => (cluster === HOME ? '' : ` in ${cluster}`);

export const titleOf = ({
  accessor,
  name,
  cluster,
}: Pick<Workload, 'accessor' | 'name'> & WorkloadName): string =>
  `${accessor.kind.kind} ${name}${inPlace(cluster)}`;

/** What to wait for when one of these clusters, or any, could not be read. */
export function outageIn(estate: Estate | undefined, places?: { cluster?: string }[]): string | undefined {
  const outage = [...(estate?.unreachable ?? [])].find(
    ([name]) => places?.some(({ cluster }) => cluster === name) ?? true,
  );
  return outage && `cluster ${outage[0]} to answer: ${outage[1]}`;
}

/** The unfinished run, other than `except`, that is at work on the workload. */
export function runAtWork({ object }: Workload, allRuns: KubeObject[], except?: string): string | undefined {
  const name = progressingInfoOf(object.metadata)?.rolloutID;
  const run = allRuns.find(({ metadata }) => metadata.name === name && name !== except);
  return run?.metadata.finalizers?.includes(kusionFinalizers.protection) ? name : undefined;
}

export const statusOf = (workload: Workload): WorkloadStatus => ({
  cluster: workload.cluster || undefined,
  name: workload.name,
  generation: workload.object.metadata.generation,
  observedGeneration: workload.observedGeneration,
  stableRevision: workload.stableRevision,
  updatedRevision: workload.updatedRevision,
  replicas: workload.replicas,
  availableReplicas: workload.availableReplicas,
  updatedReplicas: workload.updatedReplicas,
  updatedReadyReplicas: workload.updatedReadyReplicas,
  updatedAvailableReplicas: workload.updatedAvailableReplicas,
});

/** A cluster that could not be read keeps the entries that it had. */
export function statusesOf(estate: Estate | undefined, workloads: Workload[], before: WorkloadStatus[] = []) {
  const kept = before.filter(({ cluster = HOME }) => estate?.unreachable.has(cluster));
  const all = [...workloads.map(statusOf), ...kept].sort(byClusterAndName);
  return all.length > 0 ? all : undefined;
}

export function byClusterAndName(a: Partial<WorkloadName>, b: Partial<WorkloadName>): number {
  const [first, second] = [`${a.cluster ?? HOME} ${a.name}`, `${b.cluster ?? HOME} ${b.name}`];
  return Number(first > second) - Number(first < second);
}

export const at = (cluster: string, writes: Write[]): Write[] =>
  cluster === HOME ? writes : inCluster(cluster, writes);

export const patchMetadata = (workload: Workload, metadata: object, reason: string): Write[] =>
  at(workload.cluster, patch(workload.accessor.kind, workload.object, { metadata }, { reason }));

/** Its guard is the generation, so no partition is ever set for a template that has since changed. */
export function setPartition(workload: Workload, partition: number, reason: string): Write[] {
  const { accessor, object, cluster } = workload;
  if (partition === accessor.partition(object)) return [];
  return at(cluster, edit(accessor.kind, object, accessor.withPartition(object, partition), { reason }));
}

/** The workload's own controller would wait for these for ever. */
export const replaceStuckPods = (workloads: Workload[], report: (message: string) => KubeEvent): Write[] =>
  workloads.flatMap((workload) =>
    workload.strays
      .filter((pod) => !isReady(pod))
      .flatMap((pod) => {
        const which = `pod ${pod.metadata.name} of ${titleOf(workload)}, which is unready on an abandoned revision`;
        const why = { reason: `delete ${which}`, events: [report(`Deleted ${which}`)] };
        return at(workload.cluster, remove(kinds.pod, pod, why));
      }),
  );

export const canaryLabels = (run: KubeObject) => ({
  [kusionLabels.canary]: 'true',
  [kusionLabels.run]: run.metadata.uid,
});

export const belongsTo = (run: KubeObject, object: KubeObject): boolean =>
  isCanaryResource(object) && object.metadata.labels?.[kusionLabels.run] === run.metadata.uid;
