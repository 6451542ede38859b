import { numaLabels } from '../../../shared/api/numaplane/names.ts';
import type { Pipeline, PipelineSpec } from '../../../shared/api/numaplane/numaflow.ts';
import type { PipelineRolloutSpec } from '../../../shared/api/numaplane/pipeline-rollout.ts';
import type { NewMeta } from '../../../shared/kube/object.ts';
import type { Comparison } from '../likeness.ts';
import { render } from '../render.ts';
import type { Intent } from '../snapshot.ts';
import { withOwnGrace } from './lifecycle.ts';
import { withPhase } from './spec.ts';
import { ownScalesOf, type Sharing, unpinned } from './split.ts';

/** What a valid PipelineRollout asks for. */
export interface PipelineWish {
  intent: Intent<PipelineRolloutSpec>;
  serviceRollout: string;
}

export function definePipeline(
  { intent, serviceRollout }: PipelineWish,
  name: NewMeta,
  service: string,
): { metadata: NewMeta; spec: PipelineSpec } {
  const { metadata, spec } = render(intent.spec.pipeline, 'pipeline', name);
  const labels = {
    ...metadata.labels,
    [numaLabels.serviceRollout]: serviceRollout,
    [numaLabels.service]: service,
  };
  return {
    metadata: { ...metadata, labels },
    spec: { ...(spec as PipelineSpec), interStepBufferServiceName: service },
  };
}

export const running = (spec: object): PipelineSpec => withPhase(spec as PipelineSpec, 'Running');

/** Pausing and the split of pods are no differences. Nor is the service, which is for the caller to compare. */
export function comparePipeline(order: PipelineWish, sharing: Sharing, child: Pipeline): Comparison {
  const { metadata, spec } = definePipeline(
    order,
    child.metadata,
    child.spec.interStepBufferServiceName ?? '',
  );
  return {
    child,
    live: running(withOwnGrace(child, unpinned(sharing, child))),
    wanted: { metadata, spec: running(spec) },
    normalize: running,
    isInDoubt: child === sharing.family.trial && !ownScalesOf(sharing, child),
  };
}
