import { numaplaneKinds } from '../../shared/api/numaplane/kinds.ts';
import { numaAnnotations } from '../../shared/api/numaplane/names.ts';
import { objectName } from '../../shared/api/numaplane/numaflow.ts';
import { fields, type KubeObject } from '../../shared/kube/object.ts';
import type { Plan } from '../../shared/plan/controller.ts';
import { patch } from '../../shared/plan/writes.ts';
import { withFinalizer } from './finalizer.ts';

export const enrolledWith = ({ metadata }: KubeObject): string | undefined =>
  metadata.annotations?.[numaAnnotations.key];

/** A field of a PipelineRollout's pipeline spec, which may be invalid. */
export const pipelineField = ({ spec }: KubeObject, ...path: string[]): unknown =>
  ['pipeline', 'spec', ...path].reduce((part, field) => fields(part, [field])[0], spec);

/** The ISBServiceRollout that a PipelineRollout names. A name that cannot be one leaves it where it was. */
export function serviceNamedBy(rollout: KubeObject): string {
  const names = [pipelineField(rollout, 'interStepBufferServiceName') || 'default', enrolledWith(rollout)];
  return names.map((name) => objectName.safeParse(name).data).find(Boolean) ?? 'default';
}

/** Hands a PipelineRollout to the key of its service. The watch on the annotation wakes that key. */
export function enrol(rollout: KubeObject): Plan {
  const service = serviceNamedBy(rollout);
  const metadata = { annotations: { [numaAnnotations.key]: service }, ...withFinalizer(rollout) };
  const why = { reason: `enrol ${rollout.metadata.name} with ISBServiceRollout ${service}` };
  return { writes: patch(numaplaneKinds.pipelineRollout, rollout, { metadata }, why) };
}
