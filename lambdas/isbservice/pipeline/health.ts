import { numaflowLabels } from '../../../shared/api/numaplane/names.ts';
import { isObserved, type Pipeline } from '../../../shared/api/numaplane/numaflow.ts';
import type { KubeObject } from '../../../shared/kube/object.ts';
import type { Health } from '../draft.ts';
import type { Scene } from '../snapshot.ts';

const OF_PARTS = ['VerticesHealthy', 'DaemonServiceHealthy', 'SideInputsManagersHealthy'];

/** The Vertices or pods of one pipeline. */
export const partsOf = <T extends KubeObject>(pipeline: Pipeline, all: T[]): T[] =>
  all.filter(({ metadata }) => metadata.labels?.[numaflowLabels.pipeline] === pipeline.metadata.name);

/** Why an assessment would not count this moment as healthy. */
export function ailmentOf({ vertices }: Scene, pipeline: Pipeline): string | undefined {
  const { phase, conditions } = pipeline.status ?? {};
  if (!isObserved(pipeline)) return 'Numaflow has not seen its latest spec';
  if (phase !== 'Running') return `its phase is ${phase || 'empty'}`;
  const failing = conditions?.find(({ status }) => status !== 'True');
  if (failing) return `its condition ${failing.type} is ${failing.status}`;
  const short = partsOf(pipeline, vertices).find(
    ({ status }) => (status?.readyReplicas ?? 0) < (status?.desiredReplicas ?? 0),
  );
  return short && `Vertex ${short.metadata.name} has pods that are not ready`;
}

export function pipelineHealth(pipeline: Pipeline): Health {
  const { name } = pipeline.metadata;
  const { phase, conditions } = pipeline.status ?? {};
  const part = conditions?.find(({ type, status }) => OF_PARTS.includes(type) && status !== 'True');
  if (part?.reason === 'Progressing' || !isObserved(pipeline))
    return ['False', 'Progressing', `${name} is progressing`];
  if (phase === 'Failed' || part?.status === 'False')
    return ['False', 'PipelineFailed', `${name} has failed`];
  if (phase === 'Deleting') return ['False', 'PipelineDeleting', `${name} is being deleted`];
  if (phase === 'Paused' || phase === 'Pausing')
    return ['Unknown', 'PipelineUnknown', `${name} is not running`];
  if (!phase || part) return ['Unknown', 'PipelineUnknown', `${name} has yet to report`];
  return ['True', 'Successful', 'Successful'];
}
