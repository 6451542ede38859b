import { parseObject } from '../../shared/api/parse.ts';
import type { Application } from '../../shared/api/shipper/application.ts';
import { releaseAnnotations } from '../../shared/api/shipper/names.ts';
import { type Release, releaseSchema } from '../../shared/api/shipper/release.ts';
import type { CapacityTarget, InstallationTarget, TrafficTarget } from '../../shared/api/shipper/targets.ts';
import { isTrue } from '../../shared/delivery/conditions.ts';
import type { KubeObject } from '../../shared/kube/object.ts';
import type { Cause } from './status/conditions.ts';

/** A Release with its targets. */
export interface TargetedRelease {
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
  versions: TargetedRelease[];
  /** Those that have a place in the member clusters. */
  active: TargetedRelease[];
  /** The newest active one, whose strategy is in force. It is the contender unless that could not be scheduled. */
  head?: TargetedRelease;
  /** The newest Complete one before the head. */
  incumbent?: TargetedRelease;
  /** Every Release with the Application's label, even one that is unreadable or on its way out. */
  all: KubeObject[];
  /** Releases that have a fault. While there are any, no Release is made or pruned, and no step is taken. */
  misfits: Misfit[];
  /** Whether every Release that may have pods is among the versions. If not, a retreat would be a guess. */
  isClear: boolean;
}

type Misfit = Cause & { name: string };

export interface Targets {
  installations: InstallationTarget[];
  capacities: CapacityTarget[];
  traffics: TrafficTarget[];
}

type Parent = KubeObject & Pick<Application, 'status'>;

export const wholeNumber = (text = ''): number | undefined =>
  /^\d{1,9}$/.test(text) ? Number(text) : undefined;

/** For the annotations that list clusters. */
export const namesIn = (list = ''): string[] =>
  [...new Set(list.split(',').map((name) => name.trim()))].filter(Boolean).sort();

export function lineageOf(application: Parent, all: KubeObject[], targets: Targets): Lineage {
  const read = all
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map((raw) => ({ raw, ...versionOf(raw, { application, all, targets }) }));
  const versions = read
    .flatMap(({ version }) => version ?? [])
    .sort((a, b) => a.generation - b.generation || (a.name < b.name ? -1 : 1));
  const active = versions.filter((version) => version.clusters.length > 0 && hasBegun(version));
  return {
    versions,
    active,
    head: active.at(-1),
    incumbent: active.slice(0, -1).findLast(({ isComplete }) => isComplete),
    all,
    misfits: read.flatMap(({ misfit }) => misfit ?? []),
    isClear: read.every(({ version, raw }) => version ?? !isScheduled(raw, targets)),
  };
}

export const hasBegun = ({ installation, capacity, traffic, release }: TargetedRelease): boolean =>
  !!(installation ?? capacity ?? traffic ?? release.status?.achievedStep);

/** The replicas that its chart asks for, if they have been recorded. */
export const recordedSize = ({ capacity }: TargetedRelease): number | undefined =>
  capacity?.spec.clusters.find(({ totalReplicaCount }) => totalReplicaCount !== undefined)?.totalReplicaCount;

const own = <T extends KubeObject>(targets: T[], { metadata: { name } }: KubeObject) =>
  targets.find(({ metadata }) => metadata.name === name);

const isScheduled = (raw: KubeObject, { installations }: Targets): boolean =>
  !!(raw.metadata.annotations?.[releaseAnnotations.clusters] || own(installations, raw));

const generationOf = (raw?: KubeObject) =>
  wholeNumber(raw?.metadata.annotations?.[releaseAnnotations.generation]);

/** A misfit has a version too, if what is wrong with it can be made up for. */
function versionOf(
  raw: KubeObject,
  { application, all, targets }: { application: Parent; all: KubeObject[]; targets: Targets },
): { version?: TargetedRelease; misfit?: Misfit } {
  const { name, annotations = {}, ownerReferences: owners = [] } = raw.metadata;
  const faulty = (reason: string, fault: string) => ({ name, reason, message: `Release ${name} ${fault}` });
  if (owners.length > 0 && !owners.some(({ uid }) => uid === application.metadata.uid)) {
    return {
      misfit: faulty('ForeignRelease', 'has another owner, such as an earlier Application of this name'),
    };
  }
  const parsed = parseObject(releaseSchema, raw);
  const misfit = !parsed.ok
    ? faulty('InvalidRelease', `is invalid: ${parsed.problem}`)
    : generationOf(raw) === undefined
      ? faulty('BrokenReleaseGeneration', `needs a whole number in ${releaseAnnotations.generation}`)
      : undefined;

  const installation = own(targets.installations, raw);
  const isComplete = isTrue((raw as Release).status, 'Complete');
  const release = parsed.ok ? (raw as Release) : isComplete && installation && asInstalled(raw, installation);
  const generation = generationOf(raw) ?? placeOf(name, application.status?.history, all);
  if (!release || generation === undefined) return { misfit };

  // If its annotation is cleared, it stays where it is until new clusters have been chosen.
  const clusters = namesIn(annotations[releaseAnnotations.clusters] || installation?.spec.clusters.join());
  const [capacity, traffic] = [own(targets.capacities, raw), own(targets.traffics, raw)];
  return {
    misfit,
    version: { name, release, generation, clusters, isComplete, installation, capacity, traffic },
  };
}

/** A number that sorts it where the Application last listed it. */
function placeOf(name: string, history: string[] = [], all: KubeObject[]): number | undefined {
  const index = history.indexOf(name);
  if (index < 0) return undefined;
  const earlier = all.filter(({ metadata }) => history.slice(0, index).includes(metadata.name));
  return (
    Math.max(-1, ...earlier.flatMap((each) => generationOf(each) ?? [])) + (index + 1) / (history.length + 1)
  );
}

/** A Complete Release needs no strategy to be gone back to. */
function asInstalled(raw: KubeObject, { spec: { chart, values } }: InstallationTarget): Release | undefined {
  const all = { incumbent: 0, contender: 100 };
  const strategy = { steps: [{ name: 'full on', capacity: all, traffic: all }] };
  const environment = chart && { chart, values, clusterRequirements: { regions: [] }, strategy };
  return environment && { ...(raw as Release), spec: { targetStep: 0, environment } };
}
