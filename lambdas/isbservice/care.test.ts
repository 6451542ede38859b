import { numaflowKinds, numaplaneKinds, riderKinds } from '../../shared/api/numaplane/kinds.ts';
import { KubeError } from '../../shared/kube/errors.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { aSimulatedStream } from '../../test/simulation/isbservice/scenario.ts';
import { type Fault, type Habits, setFault } from '../../test/simulation/isbservice/server.ts';
import { NAMESPACE } from '../../test/simulation/isbservice/subject.ts';
import { type PipelineOptions, pipelineSpec, type Strategy } from '../../test/support/numaflow/manifests.ts';
import { conditionOf, N } from '../../test/support/numaflow/stream.ts';

const FIRST = ['promoted service 1', 'promoted v1 on 1'];

async function aStream(strategy: Strategy, pipeline?: PipelineOptions, habits: Habits = 'defaults') {
  const simulated = aSimulatedStream({ schedule: '5,60,20,10', graceSeconds: 1 }, habits);
  await simulated.stream.start(strategy, pipeline);
  const deployed = async (name: string) =>
    conditionOf(await simulated.stream.rollout(name), 'ChildResourceDeployed');
  return { ...simulated, deployed };
}

/** `orders-1` has two of the four pods. */
async function aTrial(image: string) {
  const trial = await aStream('progressive', { pods: 4 });
  await trial.stream.pipeline({ image });
  await trial.stream.hasPods({ 'orders-0': 2, 'orders-1': 2 });
  return trial;
}

describe('care of what is live', () => {
  it.each<[Fault, string]>([
    [{ on: 'creations', of: 'pipeline', answer: 403 }, 'ChildRefused'],
    [{ on: 'creations', of: 'pipeline', answer: 503 }, 'Unreachable'],
    [{ on: 'creations', of: 'pipeline', answer: 'none' }, 'Unreachable'],
    [{ on: 'reads', of: 'configMap', answer: 503 }, 'Unreachable'],
  ])(
    'takes the pods back from a bad trial under %j, and goes on unprompted afterwards',
    async (fault, reason) => {
      const { stream, world, deployed } = await aTrial('bad');
      setFault(world, fault);
      await stream.pipeline({ image: 'v3' });
      await stream.hasPods({ 'orders-0': 4 });
      expect(await deployed('orders')).toMatchObject({ reason });
      await world.run(30);
      setFault(world, undefined);
      await stream.settles('promoted service 1', 'promoted v3 on 1');
    },
  );

  it('reverts with no need for a dry run', async () => {
    const { stream, world } = await aTrial('v2');
    setFault(world, { on: 'creations', of: 'pipeline', answer: 503 });
    await stream.pipeline({ image: 'v1' });
    await stream.settles(...FIRST);
    expect(await stream.pods()).toEqual({ 'orders-0': 4 });
  });

  it('gives the pods back though no write to the trial gets through', async () => {
    const { stream, world } = await aTrial('v2');
    world.admission = ({ name }) => {
      if (name === 'orders-1') throw new KubeError(403, 'no');
    };
    await stream.pipeline({ image: 'v1' });
    await stream.hasPods({ 'orders-0': 4, 'orders-1': 2 });
    expect((await stream.rollout('orders')).status.message).toMatch(/^cannot retire orders-1/);
  });

  it('fails a bad trial though the promoted pipeline cannot be given its share', async () => {
    const { stream, world } = await aStream('progressive', { pods: 4 });
    world.admission = ({ name }) => {
      if (name === 'orders-0') throw new KubeError(403, 'no');
    };
    await stream.pipeline({ image: 'bad' });
    await stream.judges('orders', { assessmentResult: 'Failure' });
    await stream.hasPods({ 'orders-0': 4 });
    expect((await stream.rollout('orders')).status.phase).toBe('Pending');
  });

  it('resumes a pipeline for an edit that is otherwise invalid', async () => {
    const { stream } = await aStream('progressive', { paused: true });
    await stream.pipeline({ paused: false, schedule: 'soon' });
    await stream.hasPods({ 'orders-0': 1 });
    await stream.reports('orders', { phase: 'Failed' });
    expect((await stream.child('orders')).status.phase).toBe('Running');
  });

  it('resumes pipelines while the change to their service is refused, and tries again later', async () => {
    const { stream, world, deployed } = await aStream('pause-and-drain');
    setFault(world, { on: 'writes', of: 'service', answer: 403 });
    await stream.service({ version: '2' });
    await world.run(30);
    expect(await stream.pods()).toEqual({});
    await world.run(60);
    expect(await stream.pods()).toEqual({ 'orders-0': 1 });
    expect(await deployed('buffer')).toMatchObject({ reason: 'WriteRefused' });
    setFault(world, undefined);
    await stream.settles('promoted service 2', 'promoted v1 on 2');
  });

  it('does not hold an outage of the promoted service against a trial', async () => {
    const { stream, world } = await aTrial('v2');
    await stream.setServerReady(false);
    await stream.warns('buffer', 'ISBSvcFailed', /a server is not ready/);
    await world.run(200);
    await stream.setServerReady(true);
    await stream.settles('promoted service 1', 'promoted v2 on 1');
    expect(await stream.events('UpgradeFailed')).toEqual([]);
  });
});

describe('a mutating webhook', () => {
  it.each<Strategy>(['progressive', 'pause-and-drain', 'no-strategy'])(
    'starts no upgrade under %s, and keeps what it added',
    async (strategy) => {
      const { stream, world } = await aStream(strategy, {}, 'webhook');
      await stream.service({ memory: '2Gi' });
      await world.comeToRest();
      expect([await stream.names(numaflowKinds.service), await stream.names(numaflowKinds.pipeline)]).toEqual(
        [['buffer-0'], ['orders-0']],
      );
      expect((await stream.child('buffer')).spec.jetstream).toMatchObject({
        persistence: { storageClassName: 'encrypted' },
        containerTemplate: { resources: { limits: { memory: '2Gi' } } },
      });
      expect([await stream.events('PipelinesPaused'), await stream.events('ChildAltered')]).toEqual([[], []]);
    },
  );

  it('gets a Warning when it replaces what the user wrote', async () => {
    const { stream, world } = await aStream('progressive', {}, 'webhook');
    const jetstream = { persistence: { storageClassName: 'cheap' } };
    await stream.patch(numaplaneKinds.serviceRollout, 'buffer', {
      spec: { interStepBufferService: { spec: { jetstream } } },
    });
    await world.comeToRest();
    expect(await stream.names(numaflowKinds.service)).toEqual(['buffer-0']);
    expect(await stream.events('ChildAltered')).toEqual([
      expect.stringContaining('spec.jetstream.persistence.storageClassName'),
    ]);
  });

  it('is not asked at rest', async () => {
    const { stream, world, admit } = await aStream('progressive', {}, 'webhook');
    await world.run(5);
    const asked: string[] = [];
    admit(({ metadata }) => void asked.push(metadata.name));
    await world.comeToRest();
    expect(asked).toEqual([]);
    await stream.service({ memory: '2Gi' });
    await world.run(5);
    expect(asked).toContain('buffer-1');
  });
});

it('drains before a recreation when no-strategy comes only from a setting that was left out', async () => {
  const { stream, world } = await aStream('no-strategy', { image: 'stuck' });
  await stream.delete(kinds.configMap, 'numaplane');
  const metadata = { namespace: 'numaplane-system', name: 'numaplane-controller-config' };
  world.store.create(kinds.configMap, { metadata, data: { 'config.yaml': 'logLevel: 3' } });
  await stream.service({ volume: '2Gi' });
  await stream.warns('buffer', 'NotDrained', /orders-0 may hold data/);
  expect(await stream.names(numaflowKinds.service)).toEqual(['buffer-0']);
});

it.each(['upgrade-state', 'parent-rollout-name'])(
  'takes no child for lost because its label %s is',
  async (label) => {
    const { stream, world } = await aTrial('v2');
    for (const [kind, name] of [
      [numaflowKinds.service, 'buffer-0'],
      [numaflowKinds.pipeline, 'orders-0'],
      [numaflowKinds.pipeline, 'orders-1'],
    ] as const)
      await stream.patch(kind, name, { metadata: { labels: { [N + label]: null } } });
    await world.run(5);
    expect(await stream.summary()).toEqual([...FIRST, 'trial v2 on 1']);
    expect((await stream.child('buffer')).metadata.name).toBe('buffer-0');
  },
);

it("numbers children so that Numaflow's names for them fit", async () => {
  const { stream, world } = await aStream('progressive');
  const name = 'n'.repeat(47);
  await stream.pipeline({}, name);
  await stream.isDeployed();
  const rollout = await stream.rollout(name);
  world.store.setStatus(numaplaneKinds.pipelineRollout, rollout, { ...rollout.status, nameCount: 10 });
  await stream.pipeline({ image: 'v2' }, name);
  await world.run(3);
  expect(`${(await stream.child(name, 'trial')).metadata.name}-work-headless`).toHaveLength(63);

  const metadata = { namespace: NAMESPACE, name: `${name}n` };
  world.store.create(numaplaneKinds.pipelineRollout, { metadata, spec: pipelineSpec({}) });
  await stream.reports(metadata.name, { phase: 'Failed', message: expect.stringContaining('limit of 47') });
});

it("leaves alone somebody else's disruption budget that has a service's name", async () => {
  const { stream, world } = await aStream('progressive');
  world.store.create(riderKinds.budget, {
    metadata: { namespace: NAMESPACE, name: 'buffer-1' },
    spec: { minAvailable: 2 },
  });
  await stream.service({ version: '2' });
  await stream.settles('promoted service 2', 'promoted v1 on 2');
  expect((await stream.list(riderKinds.budget)).map(({ spec }) => spec)).toEqual([{ minAvailable: 2 }]);
});
