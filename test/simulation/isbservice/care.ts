import { numaflowKinds, numaplaneKinds } from '../../../shared/api/numaplane/kinds.ts';
import { isAskedToPause, isHealthy, ownedBy } from '../../support/numaflow/moves.ts';
import { podsFor } from '../../support/numaflow/vertex.ts';
import { demand, type World } from '../model/world.ts';
import { faultIn } from './server.ts';

const STATE = 'numaplane.numaproj.io/upgrade-state';
const PATIENCE_SECONDS = 1200;
const STEP_SECONDS = 40;

/** With every fault and invalid edit still in place, what is live must come back to work. */
export async function checkCare(world: World): Promise<void> {
  const fault = faultIn(world);
  // Then there is no way to act.
  if (fault?.on === 'writes' && ['pipeline', 'vertex'].includes(fault.of)) return;
  for (const { metadata } of world.store.all(numaplaneKinds.pipelineRollout)) {
    for (let waited = 0; neglectOf(world, metadata.uid) && waited < PATIENCE_SECONDS; waited += STEP_SECONDS)
      await world.run(STEP_SECONDS);
    const neglect = neglectOf(world, metadata.uid);
    demand(!neglect, 'Care of what is live comes first', () => neglect!);
  }
}

function neglectOf({ store }: World, uid: string): string | undefined {
  const rollout = store.all(numaplaneKinds.pipelineRollout).find(({ metadata }) => metadata.uid === uid);
  if (!rollout || rollout.metadata.deletionTimestamp) return undefined;
  const children = ownedBy(rollout, store.all(numaflowKinds.pipeline));
  const promoted = children.find(({ metadata }) => metadata.labels[STATE] === 'promoted');
  const verticesOf = (pipeline: any) => ownedBy(pipeline, store.all(numaflowKinds.vertex));
  // Numaflow does nothing for a pipeline that has failed.
  const isAlive = (pipeline: any) => pipeline && pipeline.status?.phase !== 'Failed';
  if (!isAlive(promoted)) return undefined;

  const rival = children.find(
    (each) =>
      each !== promoted &&
      isAlive(each) &&
      !isHealthy(each) &&
      verticesOf(each).some((vertex) => vertex.spec.source && podsFor(vertex) > 0),
  );
  if (rival) return `${rival.metadata.name} is unhealthy, and still takes messages`;

  const { name } = promoted.metadata;
  if (isAskedToPause(promoted)) {
    const isDraining = children.some(({ status }) => status?.phase === 'Pausing');
    const isHeld = [rollout, ...store.all(numaplaneKinds.serviceRollout)].some(({ status }) =>
      status?.conditions?.some(({ reason }: any) => reason === 'NotDrained'),
    );
    const isWanted = isAskedToPause(rollout.spec.pipeline) || isDraining || isHeld;
    return isWanted ? undefined : `${name} stays paused`;
  }
  const { progressiveStatus, conditions } = rollout.status;
  const isSharing =
    children.some((each) => each.metadata.labels[STATE] === 'trial' && isHealthy(each)) &&
    progressiveStatus.upgradingPipelineStatus.assessmentResult !== 'Failure' &&
    !conditions.some(({ reason }: any) => /^Invalid|ChildRefused|Unreachable/.test(reason));
  const short = verticesOf(promoted).find((vertex) => !vertex.spec.source && podsFor(vertex) === 0);
  return short && !isSharing ? `${short.metadata.name} has no pods` : undefined;
}
