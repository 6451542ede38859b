import { numaLabels } from '../../../shared/api/numaplane/names.ts';
import type { NumaflowObject, Pipeline } from '../../../shared/api/numaplane/numaflow.ts';
import { isChildOf, isExpired } from '../family.ts';
import { allowsDataLoss, isAtRest } from '../pipeline/lifecycle.ts';
import type { PipelineRollout, Scene } from '../snapshot.ts';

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

export const stillRunning = (scene: Scene, service: NumaflowObject): Pipeline[] =>
  usersOf(scene, service).filter((pipeline) => {
    const parent = parentOf(scene, pipeline);
    return !isAtRest(pipeline) && !(parent && allowsDataLoss(parent));
  });

/**
 * A pipeline that we cannot pause, or could not bring back after recreating the service. It is found before the
 * others are paused, so that they do not stand still for a change that cannot be made.
 */
export function obstacleTo(scene: Scene, service: NumaflowObject, isRecreation: boolean): string | undefined {
  for (const pipeline of usersOf(scene, service)) {
    const parent = parentOf(scene, pipeline);
    const who = `Pipeline ${pipeline.metadata.name} uses ${service.metadata.name}`;
    // One that has left for another service is under another key, which could resume it at any moment.
    const staysPaused = isAtRest(pipeline) && !pipeline.metadata.labels?.[numaLabels.parent];
    if (!parent && (isRecreation || !staysPaused))
      return `${who}, and no PipelineRollout of this service has it`;
    if (isRecreation && parent?.problem) return `${who}, and its PipelineRollout is invalid`;
    if (isRecreation && isExpired(pipeline)) return `${who}, and is kept because it never drained`;
  }
  return undefined;
}
