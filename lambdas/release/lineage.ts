import { parseObject } from '../../shared/api/parse.ts';
import { releaseAnnotations } from '../../shared/api/shipper/names.ts';
import { type Release, releaseSchema } from '../../shared/api/shipper/release.ts';
import type { CapacityTarget, InstallationTarget, TrafficTarget } from '../../shared/api/shipper/targets.ts';
import type { KubeObject } from '../../shared/kube/object.ts';
import { type Cause, isTrue } from './status/conditions.ts';

/** A Release with its targets. */
export interface Version {
  name: string;
  release: Release;
  generation: number;
  /** Sorted. Empty until it is scheduled. */
  clusters: string[];
  isComplete: boolean;
  installation?: InstallationTarget;
  capacity?: CapacityTarget;
  traffic?: TrafficTarget;
}

export interface Lineage {
  /** Oldest first. */
  versions: Version[];
  /** Those that have a place in the member clusters. */
  active: Version[];
  /** The newest active one, whose strategy is in force. It is the contender unless that could not be scheduled. */
  head?: Version;
  /** The newest Complete one before the head. */
  incumbent?: Version;
  /** Every Release with the Application's label, even one that is unreadable or on its way out. */
  all: KubeObject[];
  /** Releases that cannot be placed in the order. While there are any, nothing is decided. */
  misfits: (Cause & { name: string })[];
}

export interface Targets {
  installations: InstallationTarget[];
  capacities: CapacityTarget[];
  traffics: TrafficTarget[];
}

export const wholeNumber = (text = ''): number | undefined =>
  /^\d{1,9}$/.test(text) ? Number(text) : undefined;

/** For the annotations that list clusters. */
export const namesIn = (list = ''): string[] =>
  [...new Set(list.split(',').map((name) => name.trim()))].filter(Boolean).sort();

export function lineageOf(application: KubeObject, all: KubeObject[], targets: Targets): Lineage {
  const read = all
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map((release) => versionOf(application, release, targets));
  const versions = read
    .filter((each) => 'release' in each)
    .sort((a, b) => a.generation - b.generation || (a.name < b.name ? -1 : 1));
  const active = versions.filter((version) => version.clusters.length > 0 && hasBegun(version));
  return {
    versions,
    active,
    head: active.at(-1),
    incumbent: active.slice(0, -1).findLast(({ isComplete }) => isComplete),
    all,
    misfits: read.filter((each) => 'reason' in each),
  };
}

export const hasBegun = ({ installation, capacity, traffic, release }: Version): boolean =>
  !!(installation ?? capacity ?? traffic ?? release.status?.achievedStep);

/** The replicas that its chart asks for, if they have been recorded. */
export const recordedSize = ({ capacity }: Version): number | undefined =>
  capacity?.spec.clusters.find(({ totalReplicaCount }) => totalReplicaCount !== undefined)?.totalReplicaCount;

function versionOf(
  application: KubeObject,
  raw: KubeObject,
  { installations, capacities, traffics }: Targets,
): Version | Lineage['misfits'][number] {
  const { name, annotations = {}, ownerReferences: owners = [] } = raw.metadata;
  const misfit = (reason: string, fault: string) => ({ name, reason, message: `Release ${name} ${fault}` });
  if (owners.length > 0 && !owners.some(({ uid }) => uid === application.metadata.uid)) {
    return misfit('ForeignRelease', 'has another owner, such as an earlier Application of this name');
  }
  const parsed = parseObject(releaseSchema, raw);
  if (!parsed.ok) return misfit('InvalidRelease', `is invalid: ${parsed.problem}`);
  const generation = wholeNumber(annotations[releaseAnnotations.generation]);
  if (generation === undefined) {
    return misfit('BrokenReleaseGeneration', `needs a whole number in ${releaseAnnotations.generation}`);
  }

  const own = <T extends KubeObject>(some: T[]) => some.find(({ metadata }) => metadata.name === name);
  const release = raw as Release;
  const installation = own(installations);
  // If its annotation is cleared, it stays where it is until new clusters have been chosen.
  const clusters = namesIn(annotations[releaseAnnotations.clusters] || installation?.spec.clusters.join());
  const isComplete = isTrue(release.status?.conditions, 'Complete');
  const [capacity, traffic] = [own(capacities), own(traffics)];
  return { name, release, generation, clusters, isComplete, installation, capacity, traffic };
}
