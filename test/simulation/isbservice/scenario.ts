import { isbserviceController } from '../../../lambdas/isbservice/controller.ts';
import { isbservice } from '../../../shared/catalog/isbservice.ts';
import { KubeError } from '../../../shared/kube/errors.ts';
import { noResults } from '../../../shared/plan/controller.ts';
import type { PipelineOptions } from '../../support/numaflow/manifests.ts';
import { Stream } from '../../support/numaflow/stream.ts';
import { apiServer } from '../model/api-server.ts';
import { World } from '../model/world.ts';
import type { Habits } from './server.ts';
import { install, NAMESPACE, populate } from './subject.ts';

const PATIENCE_SECONDS = 400;

/** A stream in virtual time, with the simulation's checks on every write. */
export function aSimulatedStream(
  defaults?: PipelineOptions,
  habits?: Habits,
  prepare?: (world: World) => void,
) {
  const world = new World({ seed: 1, watch: 200, replicaSetSync: 5, podStart: 100 }, install);
  prepare?.(world);
  populate(world, 100, habits);
  const kube = apiServer(world.store, world.workloads, () => {});

  async function until(description: string, condition: () => Promise<true>): Promise<void> {
    const end = world.clock.now + PATIENCE_SECONDS * 1000;
    for (let step = 0.25; ; step = Math.min(step * 1.2, 5)) {
      const failure = await condition().then(
        () => undefined,
        (error: Error) => error,
      );
      if (!failure) return;
      if (world.clock.now > end)
        throw new Error(
          `Waited until ${description}, but ${failure.message}\n${world.trace.slice(-25).join('\n')}`,
        );
      await world.run(step);
    }
  }

  /** What a dry run for one rollout says. */
  async function waitingFor(name: string): Promise<string | undefined> {
    const kind = name === 'buffer' ? 'ISBServiceRollout' : 'PipelineRollout';
    const key = { controller: isbservice.name, kind, namespace: NAMESPACE, name };
    const snapshot = await isbserviceController.observe(key, kube, world.settings, undefined!);
    return isbserviceController.plan(snapshot, new Date(world.clock.now), noResults).waitingFor;
  }

  /** Stands in for a webhook: a creation or its dry run is refused with whatever `objection` returns. */
  function admit(objection: (object: any) => string | undefined): void {
    const original = world.store.admit.bind(world.store);
    world.store.admit = (kind, object) => {
      const message = object.spec && objection(object);
      if (message) throw new KubeError(400, message);
      return original(kind, object);
    };
  }

  return { world, admit, waitingFor, stream: new Stream({ kube, namespace: NAMESPACE, until }, defaults) };
}
