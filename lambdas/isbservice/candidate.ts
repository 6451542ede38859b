import type { NumaflowObject } from '../../shared/api/numaplane/numaflow.ts';
import { type Candidate, changeCauseOf, type Fact } from '../../shared/delivery/candidate.ts';
import { fields } from '../../shared/kube/object.ts';
import { type NumaSide, sides } from './draft.ts';
import { editionOf } from './edition.ts';
import { familyOf } from './family.ts';
import { differsOnlyInSize } from './likeness.ts';
import { comparePipeline } from './pipeline/define.ts';
import { compareService } from './service/define.ts';
import { riderChanges } from './service/riders.ts';
import type { NumaRollout, PipelineRollout, ServiceRollout, Snapshot } from './snapshot.ts';
import { isForced, summarize } from './summary.ts';

/** The service's rollout and those of its pipelines, as the delivery layer sees them. They wait for each other. */
export function candidatesIn(snapshot: Snapshot): Candidate[] {
  if (snapshot.state !== 'observed') return [];
  const { name, service, members, services, pipelines } = snapshot;
  const ofService = ({ object, intent }: ServiceRollout) => {
    const { promoted } = familyOf(object, services);
    return (
      intent &&
      promoted &&
      differsOnlyInSize(compareService(intent, promoted), intent) &&
      riderChanges(snapshot, intent.spec, promoted).writes.length === 0
    );
  };
  const ofPipeline = ({ object, status, intent }: PipelineRollout) => {
    const family = familyOf(object, pipelines);
    const pair =
      intent &&
      family.promoted &&
      comparePipeline({ intent, serviceRollout: name }, { status, family }, family.promoted);
    return pair && differsOnlyInSize(pair, intent);
  };
  const all = [
    ...(service ? [candidateOf(sides.service, service, services, !!ofService(service))] : []),
    ...members.map((member) => candidateOf(sides.pipeline, member, pipelines, !!ofPipeline(member))),
  ];
  const others = all.filter(({ isRunning }) => isRunning).map(({ object }) => object);
  return all.map((each) => ({
    ...each,
    team: { name: `${each.object.metadata.namespace}/ISBServiceRollout/${name}`, others },
  }));
}

/** @param isStable Whether the promoted child is what the spec asks for, sizes apart. */
function candidateOf(
  side: NumaSide,
  { object, status, intent }: NumaRollout<unknown>,
  children: NumaflowObject[],
  isStable: boolean,
): Candidate {
  const edition = editionOf(object);
  const family = familyOf(object, children);
  const { trial } = family;
  const isSeen = status.observedGeneration === object.metadata.generation;
  const record = status.progressiveStatus?.[side.upgrading];
  const hasFailed =
    isSeen &&
    !!trial &&
    record?.name === trial.metadata.name &&
    record.assessmentResult === 'Failure' &&
    !isForced(trial);
  const facts: (Fact | false)[] = [
    !isStable && { id: 'started', what: 'started' },
    !isStable && isForced(trial) && { id: 'forced', what: 'advanced', cause: 'promoted by hand' },
    hasFailed && {
      id: `failed ${record.name}`,
      what: 'analysis-failed',
      cause: record.failureReasons?.join('; '),
    },
    isStable && isSeen && status.phase === 'Deployed' && { id: 'promoted', what: 'promoted' },
  ];
  return {
    kind: side.kind,
    object,
    summary: summarize(side, { metadata: object.metadata, status }, family),
    edition: intent && { ...edition, images: imagesOf(object.spec), changeCause: changeCauseOf(object) },
    stable: isStable ? edition.content : undefined,
    facts: facts.filter((fact) => !!fact),
    isRunning:
      !object.metadata.deletionTimestamp &&
      !hasFailed &&
      (Boolean(status.upgradeInProgress) || (!!intent && !isStable)),
  };
}

/** A pipeline's containers are at many depths, and a service names only a version of its server. */
function imagesOf(part: unknown): string[] {
  if (typeof part !== 'object' || part === null) return [];
  const found = Object.entries(part).flatMap(([key, value]: [string, unknown]) => {
    const [version] = fields(value, ['version']);
    if (key === 'jetstream' && typeof version === 'string') return `JetStream ${version}`;
    return key === 'image' && typeof value === 'string' ? value : imagesOf(value);
  });
  return [...new Set(found)];
}
