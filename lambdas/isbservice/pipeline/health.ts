import { numaflowLabels } from '../../../shared/api/numaplane/names.ts';
import { isObserved, type Pipeline } from '../../../shared/api/numaplane/numaflow.ts';
import type { KubeObject } from '../../../shared/kube/object.ts';
import { complaintOf } from '../complaint.ts';
import type { Health } from '../draft.ts';
import type { Scene } from '../snapshot.ts';
import { verticesOf } from './spec.ts';

const OF_PARTS = ['VerticesHealthy', 'DaemonServiceHealthy', 'SideInputsManagersHealthy'];

/** The Vertices or pods of one pipeline. */
export const partsOf = <T extends KubeObject>(pipeline: Pipeline, all: T[]): T[] =>
  all.filter(({ metadata }) => metadata.labels?.[numaflowLabels.pipeline] === pipeline.metadata.name);

export const serviceOf = ({ services }: Pick<Scene, 'services'>, { spec }: Pipeline) =>
  services.find(({ metadata }) => metadata.name === spec.interStepBufferServiceName);

/** Numaflow says so only in words, and goes on saying so for a while after the service has recovered. */
export const failsForService = (pipeline: Pipeline): boolean =>
  pipeline.status?.phase === 'Failed' && complaintOf(pipeline).includes('isbsvc not healthy');

/** Numaflow's words. A pipeline's own name only the service or the vertex at fault, which says more. */
function causeOf(scene: Scene, pipeline: Pipeline): string {
  const culprit =
    pipeline.status?.phase === 'Failed' ? [serviceOf(scene, pipeline)] : partsOf(pipeline, scene.vertices);
  for (const each of culprit) {
    const failing = each?.status?.conditions?.find(({ status }) => status === 'False');
    if (each && failing) return `${complaintOf(pipeline)} (${failing.reason}: ${complaintOf(each)})`;
  }
  return complaintOf(pipeline);
}

/** Why an assessment would not count this moment as healthy. */
export function ailmentOf(scene: Scene, pipeline: Pipeline): string | undefined {
  const { phase, conditions } = pipeline.status ?? {};
  if (!isObserved(pipeline)) return 'Numaflow has not seen its latest spec';
  if (phase === 'Failed') return `its phase is Failed: ${causeOf(scene, pipeline)}`;
  if (phase !== 'Running') return `its phase is ${phase || 'empty'}`;
  const failing = conditions?.find(({ status }) => status !== 'True');
  if (failing) return `its condition ${failing.type} is ${failing.status}: ${causeOf(scene, pipeline)}`;
  const vertices = partsOf(pipeline, scene.vertices);
  if (vertices.length < verticesOf(pipeline.spec).length) return 'some of its Vertices do not exist';
  const short = vertices.find(({ status }) => (status?.readyReplicas ?? 0) < (status?.desiredReplicas ?? 0));
  return short && `Vertex ${short.metadata.name} has pods that are not ready`;
}

export function pipelineHealth(scene: Scene, pipeline: Pipeline): Health {
  const { name } = pipeline.metadata;
  const { phase, conditions } = pipeline.status ?? {};
  const part = conditions?.find(({ type, status }) => OF_PARTS.includes(type) && status !== 'True');
  if (part?.reason === 'Progressing' || !isObserved(pipeline))
    return ['False', 'Progressing', `${name} is progressing`];
  if (phase === 'Failed' || part?.status === 'False')
    return ['False', 'PipelineFailed', `${name} has failed: ${causeOf(scene, pipeline)}`];
  if (phase === 'Deleting') return ['False', 'PipelineDeleting', `${name} is being deleted`];
  if (phase === 'Paused' || phase === 'Pausing')
    return ['Unknown', 'PipelineUnknown', `${name} is not running`];
  if (!phase || part) return ['Unknown', 'PipelineUnknown', `${name} has yet to report`];
  return ['True', 'Successful', 'Successful'];
}
