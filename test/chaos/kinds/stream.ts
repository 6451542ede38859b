import { numaflowKinds } from '../../../shared/api/numaplane/kinds.ts';
import { demand } from '../../simulation/model/world.ts';
import { numaflowCrds, startNumaflow } from '../../support/numaflow/index.ts';
import type { Strategy } from '../../support/numaflow/manifests.ts';
import { N, Stream } from '../../support/numaflow/stream.ts';
import type { KindOfRelease } from '../tenant.ts';

/** A trial passes as soon as it is healthy, and fails if it is not by then. */
const within = (seconds: number) => `0,${seconds},0,1`;

const prepare: KindOfRelease['prepare'] = (kube) => startNumaflow(kube, { pollMs: 700 });

/** A buffer service and a pipeline on it, under Numaplane's rollouts. */
const aStream = (strategy: Strategy): KindOfRelease => ({
  name: strategy,
  controllers: ['isbservice'],
  crds: numaflowCrds,
  prepare,
  history: [numaflowKinds.service, numaflowKinds.pipeline],

  async deploy(tenant) {
    const stream = await new Stream(tenant, { schedule: within(600), graceSeconds: 600 }).start(strategy);
    let [version, image] = [1, 1];
    const settles = () => stream.settles(`promoted service ${version}`, `promoted v${image} on ${version}`);
    return {
      async 'service upgraded'() {
        await stream.service({ version: String(++version) });
        await settles();
      },
      async 'service and pipeline upgraded'() {
        await stream.pipeline({ image: `v${++image}` });
        await tenant.dawdle();
        await stream.service({ version: String(++version) });
        await settles();
      },
      ...(strategy === 'progressive' && {
        async 'pipeline failed and reverted'() {
          await stream.pipeline({ image: 'bad', schedule: within(1), graceSeconds: 1 });
          await stream.judges('orders', { assessmentResult: 'Failure' });
          await stream.pipeline({ image: `v${image}`, schedule: within(600), graceSeconds: 600 });
          await settles();
        },
      }),
    };
  },

  referee() {
    const versions = new Map<string, string>();
    let before: any[] = [];
    return (state) => {
      const pipelines = state
        .all(numaflowKinds.pipeline)
        .filter(({ metadata }) => !metadata.deletionTimestamp);
      const lost = before.find(
        ({ metadata, status }) =>
          status?.backlog && !pipelines.some((each) => each.metadata.uid === metadata.uid),
      );
      demand(!lost, 'No pipeline is deleted undrained', () => lost.metadata.name);
      before = pipelines;

      for (const { metadata, spec, status } of pipelines) {
        const name = spec.interStepBufferServiceName;
        const service = state.get({ kind: numaflowKinds.service, name });
        demand(
          service && !service.metadata.deletionTimestamp,
          'No service in use is deleted',
          () => `${metadata.name} uses ${name}`,
        );
        const isChanged =
          (versions.get(name) ?? service.spec.jetstream.version) !== service.spec.jetstream.version;
        demand(
          !isChanged || status?.phase === 'Paused',
          'No data-loss change under a running pipeline',
          () => metadata.name,
        );
        const isPromoted = metadata.labels[`${N}upgrade-state`] === 'promoted';
        demand(
          !isPromoted || spec.vertices[1].udf.container.image !== 'bad',
          'No failed trial is promoted',
          () => metadata.name,
        );
      }
      for (const { metadata, spec } of state.all(numaflowKinds.service))
        versions.set(metadata.name, spec.jetstream.version);
    };
  },
});

export const streams = [aStream('progressive'), aStream('pause-and-drain')];
