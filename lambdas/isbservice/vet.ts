import { numaflowKinds } from '../../shared/api/numaplane/kinds.ts';
import { numaAnnotations } from '../../shared/api/numaplane/names.ts';
import type { NumaflowObject, Pipeline } from '../../shared/api/numaplane/numaflow.ts';
import type { Reads } from '../../shared/kube/api.ts';
import { KubeError } from '../../shared/kube/errors.ts';
import type { Kind, NewMeta, NewObject } from '../../shared/kube/object.ts';
import { familyOf } from './family.ts';
import { render } from './render.ts';
import { DEPLOYED, type PipelineRollout, type Rollout, type ServiceRollout } from './snapshot.ts';

// Only the API server and Numaflow's webhook know every rule for a child. A dry run asks them about each new spec
// before pipelines are paused for it, or a working child is deleted to make room for one that cannot be created.

const REFUSALS = [400, 403, 422];

export async function vetService(
  reads: Reads,
  rollout: ServiceRollout,
  services: NumaflowObject[],
): Promise<ServiceRollout> {
  if (!rollout.intent || !familyOf(rollout.object, services).promoted) return rollout;
  const template = rollout.intent.spec.interStepBufferService;
  return vet(reads, rollout, numaflowKinds.service, (name) => render(template, 'isbsvc', name));
}

export async function vetPipeline(
  reads: Reads,
  rollout: PipelineRollout,
  pipelines: Pipeline[],
): Promise<PipelineRollout> {
  const { promoted } = familyOf(rollout.object, pipelines);
  // The webhook refuses any pipeline whose service is unhealthy, which must not stand in the way of a repair.
  if (!rollout.intent || !promoted || promoted.status?.phase === 'Failed') return rollout;
  const template = rollout.intent.spec.pipeline;
  // It also wants the two to belong to one instance of Numaflow, even while they are being moved to another.
  const { interStepBufferServiceName } = promoted.spec;
  const instance = {
    [numaAnnotations.instance]: promoted.metadata.annotations?.[numaAnnotations.instance] ?? '',
  };
  return vet(reads, rollout, numaflowKinds.pipeline, (name) => {
    const { metadata, spec } = render(template, 'pipeline', name);
    const annotations = { ...metadata.annotations, ...instance };
    return { metadata: { ...metadata, annotations }, spec: { ...spec, interStepBufferServiceName } };
  });
}

async function vet<Spec>(
  reads: Reads,
  rollout: Rollout<Spec>,
  kind: Kind,
  define: (name: NewMeta) => NewObject,
): Promise<Rollout<Spec>> {
  const { object, status } = rollout;
  const { name, namespace, generation, deletionTimestamp } = object.metadata;
  const outcome = status.conditions?.find(({ type }) => type === DEPLOYED)?.reason ?? '';
  const hasPassed =
    status.observedGeneration === generation &&
    !['ChildRefused', 'InvalidConfig', 'InvalidSpec'].includes(outcome);
  if (hasPassed || deletionTimestamp) return rollout;
  try {
    await reads.dryRunCreate(kind, define({ namespace, name: `${name}-${status.nameCount ?? 0}` }));
    return rollout;
  } catch (error) {
    // A name in use is found after every other check.
    if (error instanceof KubeError && error.reason === 'AlreadyExists') return rollout;
    if (!(error instanceof KubeError) || !REFUSALS.includes(error.status)) throw error;
    const message = `the API server would refuse this ${kind.kind}: ${error.explanation}`;
    return { object, status, problem: { reason: 'ChildRefused', message } };
  }
}
