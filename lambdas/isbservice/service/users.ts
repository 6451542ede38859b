import { numaLabels } from '../../../shared/api/numaplane/names.ts';
import type { NumaflowObject, Pipeline } from '../../../shared/api/numaplane/numaflow.ts';
import { isChildOf, isExpired, stateOf } from '../family.ts';
import { whyDrained, whyUndrainable } from '../pipeline/contents.ts';
import { allowsDataLoss, isAtRest } from '../pipeline/lifecycle.ts';
import type { PipelineRollout, Scene } from '../snapshot.ts';
import type { ChildChange } from '../strategy.ts';

/** The pipelines on a service, in any state and whoever made them. */
const usersOf = ({ pipelines }: Scene, { metadata: { name } }: NumaflowObject): Pipeline[] =>
  pipelines.filter(
    ({ metadata, spec }) =>
      spec.interStepBufferServiceName === name || metadata.labels?.[numaLabels.service] === name,
  );

const parentOf = ({ members }: Scene, pipeline: Pipeline): PipelineRollout | undefined =>
  members.find(({ object }) => isChildOf(pipeline, object));

/** Why a service may not be deleted. */
export function useOf(scene: Scene, service: NumaflowObject): string | undefined {
  const [user] = usersOf(scene, service);
  return user && `Pipeline ${user.metadata.name} uses ${service.metadata.name}`;
}

/** Whether a pipeline that does not wake this key uses the service. */
export const hasUnwatchedUser = (scene: Scene, service: NumaflowObject): boolean =>
  usersOf(scene, service).some(({ metadata }) => metadata.labels?.[numaLabels.serviceRollout] !== scene.name);

/** The pipelines that a change must wait for. If it empties the buffers they must be drained, and otherwise at rest. */
export const stillBusy = (scene: Scene, service: NumaflowObject, { destroys }: ChildChange): Pipeline[] =>
  usersOf(scene, service).filter((pipeline) => {
    const parent = parentOf(scene, pipeline);
    if (parent && allowsDataLoss(parent)) return false;
    return !isAtRest(pipeline) || (destroys && !whyDrained(scene, pipeline));
  });

/**
 * A pipeline that we cannot pause or drain, or could not bring back after recreating the service. It is found before
 * the others are paused, so that they do not stand still for a change that cannot be made.
 */
export function obstacleTo(
  scene: Scene,
  service: NumaflowObject,
  { risk, destroys }: ChildChange,
  needsPause: boolean,
): { reason: string; message: string } | undefined {
  const isRecreation = risk === 'recreate';
  if (!needsPause && !isRecreation) return undefined;
  for (const pipeline of usersOf(scene, service)) {
    const parent = parentOf(scene, pipeline);
    const inUse = (why: string) => ({
      reason: 'InUse',
      message: `Pipeline ${pipeline.metadata.name} uses ${service.metadata.name}, and ${why}`,
    });
    // One that has left for another service is under another key, which could resume it at any moment.
    const staysPaused = isAtRest(pipeline) && !pipeline.metadata.labels?.[numaLabels.parent];
    if (!parent && (isRecreation || !staysPaused)) return inUse('no PipelineRollout of this service has it');
    if (isRecreation && parent?.problem) return inUse('its PipelineRollout is invalid');
    if (destroys && isExpired(pipeline)) return inUse('is kept because it never drained');
    if (!destroys || !needsPause || (parent && allowsDataLoss(parent))) continue;
    if (parent && stateOf(pipeline) !== 'promoted') return inUse('has yet to be drained and deleted');
    const message = whyUndrainable(scene, pipeline);
    if (message) return { reason: 'NotDrained', message };
  }
  return undefined;
}
