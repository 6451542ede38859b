import { numaflowKinds, numaplaneKinds } from '../../shared/api/numaplane/kinds.ts';
import { shipperKinds } from '../../shared/api/shipper/kinds.ts';
import { KubeError } from '../../shared/kube/errors.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { aSimulatedStream } from '../../test/simulation/isbservice/scenario.ts';
import { NAMESPACE } from '../../test/simulation/isbservice/subject.ts';
import { type PipelineOptions, pipelineSpec, type Strategy } from '../../test/support/numaflow/manifests.ts';
import { conditionOf, N } from '../../test/support/numaflow/stream.ts';

const FIRST = ['promoted service 1', 'promoted v1 on 1'];
const FORCE = { labels: { [`${N}force-promote`]: 'true' } };

/** `buffer` and `orders`, deployed. A trial pipeline is judged from 5 s on, and needs 20 s of health within 60. */
async function aStream(strategy: Strategy, pipeline?: PipelineOptions) {
  const simulated = aSimulatedStream({ schedule: '5,60,20,10', graceSeconds: 1 });
  const { stream, world } = simulated;
  await stream.start(strategy, pipeline);
  return {
    ...simulated,
    add: (kind, name: string, fields: object, namespace = NAMESPACE) =>
      world.store.create(kind, { metadata: { namespace, name }, ...fields }),
    deployed: async (name: string) => conditionOf(await stream.rollout(name), 'ChildResourceDeployed'),
    /** The reasons of the writes that some seconds bring, other than to status. */
    moves: async (seconds: number) => {
      const before = world.writes.length;
      await world.run(seconds);
      return world.writes
        .slice(before)
        .filter((write) => !('subresource' in write))
        .map(({ reason }) => reason);
    },
  };
}

const byHand = (desiredPhase?: string) => {
  const { spec } = pipelineSpec({ service: 'buffer-0' }).pipeline;
  return { spec: { ...spec, lifecycle: { desiredPhase } } };
};

describe('pause-and-drain', () => {
  it('pauses, changes the service in place, and resumes', async () => {
    const { stream, moves } = await aStream('pause-and-drain');
    await stream.service({ version: '2' });
    expect(await moves(30)).toEqual(['pause orders-0', 'update buffer-0', 'resume orders-0']);
    expect((await stream.rollout('buffer')).status.pauseRequestStatus).toEqual({
      lastPauseBeginTime: expect.any(String),
      lastPauseEndTime: expect.any(String),
    });
  });

  it('recreates the pipeline with its service, and starts it only when that has settled', async () => {
    const { stream, moves } = await aStream('pause-and-drain');
    await stream.service({ volume: '2Gi' });
    expect(await moves(30)).toEqual([
      'pause orders-0',
      'retire buffer-0 (delete-recreate)',
      'retire orders-0 (delete-recreate)',
      'delete orders-0, which has drained',
      'delete buffer-0, which no pipeline uses',
      'create InterStepBufferService buffer-1',
      'keep the disruption budget of buffer-1',
      'create Pipeline orders-1',
    ]);
  });

  it('leaves paused a pipeline that its user has paused', async () => {
    const { stream, moves } = await aStream('pause-and-drain', { paused: true });
    await stream.service({ version: '2' });
    expect(await moves(30)).toEqual(['update buffer-0']);
  });

  it('pauses and resumes a pipeline whose rollout has become invalid', async () => {
    const { stream, moves } = await aStream('pause-and-drain');
    await stream.pipeline({ schedule: 'soon' });
    await stream.service({ version: '2' });
    expect(await moves(30)).toEqual(['pause orders-0', 'update buffer-0', 'resume orders-0']);
  });

  it('pauses nothing while a pipeline that it cannot pause is running', async () => {
    const { stream, add, moves, waitingFor } = await aStream('pause-and-drain');
    add(numaflowKinds.pipeline, 'stranger', byHand());
    await stream.service({ version: '2' });
    expect(await moves(30)).toEqual([]);
    expect(await waitingFor('buffer')).toContain('Pipeline stranger uses buffer-0');
    await stream.patch(numaflowKinds.pipeline, 'stranger', byHand('Paused'));
    expect(await moves(40)).toContain('update buffer-0');
  });
});

describe('a trial service', () => {
  it('is promoted after its pipelines, and the old one goes when they have drained', async () => {
    const { stream, moves, waitingFor } = await aStream('progressive', { pods: 5 });
    await stream.service({ version: '2' });
    expect(await moves(15)).toEqual([
      'create InterStepBufferService buffer-1',
      'keep the disruption budget of buffer-1',
      'create Pipeline orders-1',
      'give its share to orders-0',
    ]);
    expect(await stream.pods()).toEqual({ 'orders-0': 2, 'orders-1': 3 });
    expect(await waitingFor('orders')).toBe('orders-1 to be healthy for 20 s');
    expect(await waitingFor('buffer')).toMatch(/^PipelineRollout orders to try buffer-1 /);
    expect(await moves(30)).toEqual([
      'promote orders-1',
      'retire orders-0 (progressive-success)',
      'promote buffer-1',
      'retire buffer-0 (progressive-success)',
      'stop the sources of orders-0',
      'note that orders-1 has its pods',
      'drain orders-0',
      'delete orders-0, which has drained',
      'delete buffer-0, which no pipeline uses',
    ]);
    expect([await waitingFor('buffer'), await waitingFor('orders')]).toEqual([undefined, undefined]);
  });

  it('is not tried by a pipeline while its servers are starting', async () => {
    const { stream, world, waitingFor } = await aStream('progressive');
    await stream.service({ version: 'slow' });
    await world.run(100);
    expect(await stream.summary()).toEqual([...FIRST, 'trial service slow']);
    expect(await waitingFor('orders')).toBe(
      'the trial service to start: buffer-1 has servers that are not ready',
    );
  });

  it('that has failed takes no pods from the promoted pipeline', async () => {
    const { stream, moves } = await aStream('progressive');
    await stream.service({ version: 'bad' });
    expect(await moves(100)).not.toContain('give its share to orders-0');
    await stream.judges('buffer', {
      failureReasons: ['Pipeline orders failed', expect.stringContaining('there is no version')],
    });
  });

  it.each([
    ['bad', 'Failure'],
    ['slow', 'Unknown'],
  ])('that is %s is not promoted with no pipelines, even by force', async (version, assessmentResult) => {
    const { stream, world } = await aStream('progressive');
    await stream.delete(numaplaneKinds.pipelineRollout, 'orders');
    await stream.service({ version });
    await world.run(30);
    await stream.judges('buffer', { assessmentResult });
    await stream.mark('buffer', 'trial', FORCE);
    await world.run(30);
    expect(await stream.summary()).toEqual(['promoted service 1', `trial service ${version}`]);
  });

  it('waits for every pipeline, and fails with any', async () => {
    const { stream } = await aStream('progressive');
    await stream.pipeline({ image: 'bad' }, 'refunds');
    await stream.has(...FIRST, 'promoted bad on 1');
    await stream.service({ version: '2' });
    await stream.judges('buffer', {
      assessmentResult: 'Failure',
      failureReasons: ['Pipeline refunds failed'],
    });
    expect((await stream.child('buffer')).metadata.name).toBe('buffer-0');
  });

  it('is replaced by a newer spec, without halving the promoted pipeline again', async () => {
    const { stream, world, moves } = await aStream('progressive', { pods: 4 });
    await stream.service({ version: '2' });
    await world.run(10);
    await stream.service({ version: '3' });
    expect(await moves(15)).toContain('retire buffer-1 (progressive-replaced)');
    expect(await stream.pods()).toEqual({ 'orders-0': 2, 'orders-2': 2 });
  });

  it('leaves the old one to a pipeline that has no rollout', async () => {
    const { stream, add, moves, waitingFor } = await aStream('progressive');
    add(numaflowKinds.pipeline, 'stranger', byHand());
    await stream.service({ version: '2' });
    expect(await moves(60)).toContain('promote buffer-1');
    expect(await waitingFor('buffer')).toBe('buffer-0 to fall out of use: Pipeline stranger uses buffer-0');
    await stream.delete(numaflowKinds.pipeline, 'stranger');
    expect(await moves(30)).toEqual(['delete buffer-0, which no pipeline uses']);
  });
});

describe('a trial pipeline', () => {
  it('starts its period again after a moment of ill health', async () => {
    const { stream, world, moves } = await aStream('progressive');
    await stream.pipeline({ image: 'v2' });
    await world.run(20);
    world.store.setStatus(numaflowKinds.pipeline, await stream.child('orders', 'trial'), { phase: 'Failed' });
    await world.resync();
    expect(await moves(15)).toEqual([]);
    expect(await moves(10)).toContain('promote orders-1');
  });

  it.each([
    [false, {}],
    [true, { 'orders-0': 'recyclable-expired' }],
  ])(
    'leaves an old one that cannot drain to expire, with keepUndrainedPipelines %s',
    async (isKept, kept) => {
      const { stream, world, add, waitingFor } = await aStream('progressive', { image: 'stuck' });
      const settings = `defaultUpgradeStrategy: progressive\npipeline: {maxRecyclableDurationMinutes: 240, keepUndrainedPipelines: ${isKept}}`;
      add(
        kinds.configMap,
        'numaplane-controller-config',
        { data: { 'config.yaml': settings } },
        'numaplane-system',
      );
      await stream.pipeline({ image: 'stuck-2' });
      await world.run(240 * 60);
      expect(await waitingFor('orders')).toBe('orders-0 to drain');
      await world.run(60);
      const states = (await stream.list(numaflowKinds.pipeline)).map(({ metadata }) => [
        metadata.name,
        metadata.labels[`${N}upgrade-state`],
      ]);
      expect(Object.fromEntries(states)).toEqual({ ...kept, 'orders-1': 'promoted' });
      expect(await stream.events('DrainExpired')).toHaveLength(isKept ? 0 : 1);
    },
  );
});

describe('a RolloutBlock', () => {
  it.each<Strategy>(['progressive', 'pause-and-drain', 'no-strategy'])(
    'holds a change under %s',
    async (strategy) => {
      const { stream, add, moves, deployed } = await aStream(strategy);
      add(shipperKinds.rolloutBlock, 'freeze', { spec: { message: 'Sale' } });
      await stream.service({ version: '2' });
      await stream.pipeline({ image: 'v2' });
      expect(await moves(30)).toEqual([]);
      for (const name of ['buffer', 'orders']) {
        expect(await deployed(name)).toMatchObject({
          reason: 'RolloutBlocked',
          message: expect.stringContaining('Sale'),
        });
      }
      await stream.delete(shipperKinds.rolloutBlock, 'freeze');
      await stream.settles('promoted service 2', 'promoted v2 on 2');
    },
  );

  it('holds a promotion, but not a revert', async () => {
    const { stream, world, add, moves } = await aStream('progressive');
    await stream.service({ version: '2' });
    await world.run(10);
    add(shipperKinds.rolloutBlock, 'freeze', { spec: { message: 'Sale' } });
    expect(await moves(60)).toEqual([]);
    await stream.service({ version: '1' });
    await stream.settles(...FIRST);
  });
});

describe('bad input leaves the promoted children running, and says why:', () => {
  it('a malformed schedule', async () => {
    const { stream, moves, deployed, waitingFor } = await aStream('progressive');
    await stream.service({ version: '2', schedule: 'soon' });
    expect(await moves(30)).toEqual([]);
    expect(await deployed('buffer')).toMatchObject({ status: 'False', reason: 'InvalidSpec' });
    expect(await waitingFor('buffer')).toContain('assessmentSchedule');
    expect(await stream.events('ReconcileFailed')).toEqual([expect.stringContaining('assessmentSchedule')]);
  });

  it('a malformed ConfigMap, until it is mended', async () => {
    const { stream, moves, deployed } = await aStream('pause-and-drain');
    const choose = (upgradeStrategy: string) =>
      stream.patch(kinds.configMap, 'numaplane', { data: { upgradeStrategy } });
    await choose('pause-and-drian');
    await stream.service({ version: '2' });
    expect(await moves(30)).toEqual([]);
    expect(await deployed('buffer')).toMatchObject({
      reason: 'InvalidConfig',
      message: expect.stringContaining('upgradeStrategy'),
    });
    await choose('pause-and-drain');
    expect(await moves(40)).toContain('update buffer-0');
  });

  it('a service that the API server would refuse to recreate', async () => {
    const { stream, admit, moves, deployed } = await aStream('pause-and-drain');
    admit(({ spec }) => (spec.jetstream?.persistence.volumeSize === 'big' ? 'not a quantity' : undefined));
    await stream.service({ volume: 'big' });
    expect(await moves(30)).toEqual([]);
    expect(await deployed('buffer')).toMatchObject({
      reason: 'ChildRefused',
      message: expect.stringContaining('not a quantity'),
    });
  });

  it('a service that does not exist', async () => {
    const { stream, world, deployed } = await aStream('progressive');
    await stream.pipeline({ service: 'bufer' });
    await world.run(30);
    expect(await stream.summary()).toEqual(FIRST);
    expect(await deployed('orders')).toMatchObject({
      reason: 'ServiceNotFound',
      message: expect.stringContaining('bufer'),
    });
  });
});

it("moves a stream to another instance of Numaflow, whose webhook wants a pipeline's to be its service's", async () => {
  const { stream, world, admit } = await aStream('progressive');
  const INSTANCE = 'numaflow.numaproj.io/instance';
  const instanceOf = ({ metadata }: any) => metadata.annotations?.[INSTANCE] ?? '';
  admit((object) => {
    const name = object.spec.vertices && object.spec.interStepBufferServiceName;
    const service = name && world.store.get({ kind: numaflowKinds.service, namespace: NAMESPACE, name });
    return service && instanceOf(service) !== instanceOf(object) ? 'another instance' : undefined;
  });
  const metadata = { annotations: { [INSTANCE]: 'next' } };
  await stream.patch(numaplaneKinds.serviceRollout, 'buffer', {
    spec: { interStepBufferService: { metadata } },
  });
  await stream.patch(numaplaneKinds.pipelineRollout, 'orders', { spec: { pipeline: { metadata } } });
  await stream.isDeployed();
  expect([await stream.child('buffer'), await stream.child('orders')].map(instanceOf)).toEqual([
    'next',
    'next',
  ]);
});

it('keeps the number of a child that was refused', async () => {
  const { stream, world, deployed } = await aStream('progressive');
  world.admission = ({ name }) => {
    if (name === 'orders-1') throw new KubeError(403, 'exceeded quota');
  };
  await stream.pipeline({ image: 'v2' });
  await world.run(100);
  expect(await deployed('orders')).toMatchObject({
    reason: 'WriteRefused',
    message: expect.stringContaining('exceeded quota'),
  });
  expect(await stream.pods()).toEqual({ 'orders-0': 1 });
  world.admission = undefined;
  await stream.settles('promoted service 1', 'promoted v2 on 1');
  expect(await stream.names(numaflowKinds.pipeline)).toEqual(['orders-1']);
});

it('wraps numbers after 999, and skips one that is in use', async () => {
  const { stream, world } = await aStream('progressive');
  const rollout = await stream.rollout('orders');
  world.store.setStatus(numaplaneKinds.pipelineRollout, rollout, { ...rollout.status, nameCount: 999 });
  await stream.pipeline({ image: 'v2' });
  await world.run(3);
  expect((await stream.child('orders', 'trial')).metadata.name).toBe('orders-999');
  await stream.pipeline({ image: 'v3' });
  await world.run(3);
  expect((await stream.child('orders', 'trial')).metadata.name).toBe('orders-1');
});

it("writes nothing while Numaplane's own controller is running", async () => {
  const { stream, world, add, waitingFor } = await aStream('no-strategy');
  await world.run(5);
  const spec = {
    holderIdentity: 'numaplane',
    renewTime: new Date().toISOString(),
    leaseDurationSeconds: 600,
  };
  add(kinds.lease, 'numaplane-controller-lock', { spec }, 'numaplane-system');
  const before = world.writes.length;
  await stream.service({ version: '2' });
  await world.run(5);
  expect(world.writes).toHaveLength(before);
  expect(await waitingFor('buffer')).toMatch(/^Numaplane to stop renewing Lease numaplane-system\//);
});
