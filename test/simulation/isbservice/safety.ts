import { isDeepStrictEqual } from 'node:util';
import { numaflowKinds, numaplaneKinds } from '../../../shared/api/numaplane/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { isControlledBy } from '../../../shared/kube/object.ts';
import type { Write } from '../../../shared/plan/controller.ts';
import { hasBacklog } from '../../support/numaflow/messages.ts';
import type { Change } from '../model/store.ts';
import { demand, type Monitor, type World } from '../model/world.ts';

const N = 'numaplane.numaproj.io/';

const labelOf = (object: any, name: string): string | undefined => object?.metadata.labels?.[N + name];
const annotationOf = (object: any, name: string): string | undefined =>
  object?.metadata.annotations?.[N + name];
const isAskedToPause = (pipeline: any): boolean => pipeline?.spec.lifecycle?.desiredPhase === 'Paused';
const isHealthy = ({ status }: any): boolean =>
  status?.phase === 'Running' && status.conditions[0].status === 'True';

/** What a pass could know. It is not blamed for what a user or Numaflow did after its reads. */
interface Seen {
  rollouts: any[];
  services: any[];
  pipelines: any[];
  vertices: any[];
  statefulSets: any[];
  strategy: string;
  letsExpire: boolean;
}

/** Checks each write to a service or a pipeline. It shares no code with the planner. */
export class Safety implements Monitor {
  readonly #world: World;
  #seen!: Seen;
  #change: Change | undefined;
  /** The pipelines that we have made or resumed since the reads. */
  readonly #started = new Map<string, any>();

  constructor(world: World) {
    this.#world = world;
    world.store.listeners.push((change) => (this.#change ??= change));
  }

  reading(): void {
    const { store } = this.#world;
    this.#started.clear();
    this.#seen = {
      rollouts: store.all(numaplaneKinds.pipelineRollout),
      services: store.all(numaflowKinds.service),
      pipelines: store.all(numaflowKinds.pipeline),
      vertices: store.all(numaflowKinds.vertex),
      statefulSets: store.all(kinds.statefulSet),
      strategy:
        store.all(kinds.configMap).find(({ data }) => data.upgradeStrategy)?.data.upgradeStrategy ??
        'progressive',
      letsExpire: store
        .all(kinds.configMap)
        .some(({ data }) => data['config.yaml']?.includes('keepUndrainedPipelines: false')),
    };
  }

  writing(): void {
    this.#change = undefined;
  }

  wrote({ op, target }: Write): void {
    const { before, after } = this.#change ?? {};
    if (!before && !after) return;
    if (target.kind === numaflowKinds.service && before)
      this.#ofService(before, op === 'delete' ? undefined : after);
    if (target.kind === numaflowKinds.pipeline) this.#ofPipeline(before, op === 'delete' ? undefined : after);
  }

  #ofService(before: any, after: any): void {
    const { name } = before.metadata;
    const isUser = ({ spec }: any) => spec.interStepBufferServiceName === name;
    if (!after) {
      const [user] = this.#world.store.all(numaflowKinds.pipeline).filter(isUser);
      return demand(!user, 'No service in use is deleted', () => `${user.metadata.name} uses ${name}`);
    }
    if (labelOf(before, 'upgrade-state') === 'trial' && labelOf(after, 'upgrade-state') === 'promoted') {
      demand(
        isHealthy(before),
        'No unhealthy service is promoted',
        () => `${name} has ${JSON.stringify(before.status)}`,
      );
    }
    const risky = ({ spec: { jetstream } }: any) => [jetstream.version, jetstream.persistence];
    const isDoomed = (service: any) => labelOf(service, 'upgrade-state-reason') === 'delete-recreate';
    const losesData = !isDeepStrictEqual(risky(before), risky(after)) || isDoomed(after) !== isDoomed(before);
    if (!losesData || this.#seen.strategy === 'no-strategy') return;
    const running = [...this.#seen.pipelines, ...this.#started.values()]
      .filter(isUser)
      .find((each) => this.#mustPause(each) && this.#isRunning(each));
    demand(
      !running,
      'No data-loss change under a running pipeline',
      () => `${running.metadata.name} runs on ${name}`,
    );
    if (before.spec.jetstream.persistence) return;
    // Its servers restart, and take the buffers with them.
    const full = this.#seen.pipelines
      .filter(isUser)
      .find((each) => this.#mustPause(each) && this.#holdsData(each));
    demand(!full, 'No buffer is emptied undrained', () => `${full.metadata.name} holds data on ${name}`);
  }

  #ofPipeline(before: any, after: any): void {
    if (!after) return this.#ofDeletion(before);
    if (before) this.#ofBuffers(before, after);
    if (isAskedToPause(after) || (before && !isAskedToPause(before))) return;
    const { name } = after.metadata;
    this.#started.set(name, after);
    const service = this.#serviceOf(after);
    demand(service, 'No pipeline starts without its service', () => name);
    if (!before || !this.#mustPause(after) || !this.#isBeingChanged(service)) return;
    demand(
      false,
      'No pipeline resumes while its service is being changed',
      () => `${name} on ${service.metadata.name}`,
    );
  }

  /** Under a pause request, from the write that changes it until its server has the change or it has gone. */
  #isBeingChanged(service: any): boolean {
    const rollout = this.#world.store
      .all(numaplaneKinds.serviceRollout)
      .find((each) => isControlledBy(service, each));
    if (rollout?.status.upgradeInProgress === 'PipelinePauseAndDrain') return true;
    return (
      labelOf(service, 'upgrade-state-reason') === 'delete-recreate' &&
      this.#seen.strategy === 'pause-and-drain'
    );
  }

  /** Numaflow deletes the buffer of a vertex that a pipeline's spec loses. */
  #ofBuffers(before: any, after: any): void {
    const isKept = (vertex: any) => after.spec.vertices.some(({ name }: any) => name === vertex.spec.name);
    const wasKept = (vertex: any) => before.spec.vertices.some(({ name }: any) => name === vertex.spec.name);
    const lost = this.#verticesOf(before).find((each) => wasKept(each) && !isKept(each) && hasBacklog(each));
    const isAllowed = () => !this.#mustPause(before) || this.#seen.strategy === 'no-strategy';
    demand(!lost || isAllowed(), 'No buffer is dropped undrained', () => `${lost.metadata.name} holds data`);
  }

  #ofDeletion(pipeline: any): void {
    const isRecreated = [pipeline, this.#serviceOf(pipeline)].some(
      (each) => labelOf(each, 'upgrade-state-reason') === 'delete-recreate',
    );
    const hasUsersWord =
      this.#parentOf(pipeline).metadata.deletionTimestamp ||
      annotationOf(pipeline, 'marked-for-deletion') ||
      !this.#mustPause(pipeline) ||
      this.#seen.letsExpire ||
      (isRecreated && this.#seen.strategy === 'no-strategy');
    demand(
      hasUsersWord || !this.#holdsData(pipeline),
      'No pipeline is deleted undrained',
      () => `${pipeline.metadata.name} holds data`,
    );
  }

  #verticesOf(pipeline: any): any[] {
    return this.#seen.vertices.filter((vertex) => isControlledBy(vertex, pipeline));
  }

  #holdsData(pipeline: any): boolean {
    return this.#verticesOf(pipeline).some(hasBacklog);
  }

  #parentOf(pipeline: any): any {
    return this.#seen.rollouts.find((rollout) => isControlledBy(pipeline, rollout));
  }

  #serviceOf({ spec }: any): any {
    return this.#seen.services.find(({ metadata }) => metadata.name === spec.interStepBufferServiceName);
  }

  #mustPause(pipeline: any): boolean {
    return annotationOf(this.#parentOf(pipeline), 'allow-data-loss') !== 'true';
  }

  /** By its vertices, which the planner does not consult. */
  #isRunning(pipeline: any): boolean {
    if (!isAskedToPause(pipeline)) return true;
    return pipeline.status?.phase !== 'Failed' && !this.#verticesOf(pipeline).every(isAskedToPause);
  }
}
