import { kusionKinds } from '../../../shared/api/kusionstack/kinds.ts';
import { KubeError } from '../../../shared/kube/errors.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import {
  aRelease,
  anUpdate,
  command,
  conditionIn,
  deploy,
  messagesOf,
  wait,
} from '../../../test/simulation/batch/scenario.ts';
import {
  aBatchRollout,
  aStrategy,
  aWorkload,
  inBatches,
  MANAGED,
  stopBefore,
} from '../../../test/support/batches.ts';

const ALL = inBatches('100%');
const manual = { spec: { triggerPolicy: 'Manual' } };
const partitionOf = (app) => app.get(kinds.statefulSet).spec.updateStrategy?.rollingUpdate?.partition;

describe('a run starts', () => {
  it('by itself only once every workload has a new revision', async () => {
    const app = await deploy(await aRelease(ALL, { second: 'db' }), 'v2', 'web');
    expect(app.runs).toEqual([]);
    expect(app.world.lastPlan?.waitingFor).toContain('StatefulSet db to have a new revision too');
    await deploy(app, 'v2', 'db');
    expect([app.runs.length, app.images]).toEqual([1, 'v2 v2 v2 v2 v2, v2 v2 v2 v2 v2']);
  });

  it('under the name that a trigger gives, but not twice', async () => {
    const app = await anUpdate(ALL, manual);
    expect(app.images).toBe('v1 v1 v1 v1 v1');
    for (const _ of [1, 2]) {
      app.trigger('friday');
      await wait(app);
    }
    expect(app.rollout.status).toMatchObject({ rolloutID: 'friday', phase: 'Initialized' });
    expect(messagesOf(app, 'TriggerRefused')).toEqual([
      expect.stringContaining('already a RolloutRun named friday'),
    ]);
  });

  it.each([1, 2, 3, 4, 5, 6])('exactly once, if the invocation dies after write %d', async (nth) => {
    const app = await anUpdate(ALL, manual);
    app.world.crashAfterWrite(nth, 0);
    app.trigger();
    await wait(app, 20);
    expect(app.runs.map(({ status }) => status.phase)).toEqual(['Succeeded']);
  });

  it('only when the Rollout is no longer disabled, and keeps its trigger until then', async () => {
    const app = await anUpdate(ALL, { spec: { disabled: true, triggerPolicy: 'Manual' } });
    app.trigger();
    await wait(app);
    expect([app.rollout.status.phase, app.runs]).toEqual(['Disabled', []]);
    app.patch(kusionKinds.rollout, 'web', { spec: { disabled: false } });
    await wait(app);
    expect(app.status.phase).toBe('Succeeded');
  });

  it('again after a cancel only for another template', async () => {
    const app = await anUpdate(inBatches(stopBefore('100%')));
    await command(app, 'cancel');
    expect(app.runs).toHaveLength(1);
    await deploy(app, 'v3');
    expect(app.runs.map(({ status }) => status.phase)).toEqual(['Canceled', 'Paused']);
  });

  it('to take back the pods of a canceled run, once the template is reverted', async () => {
    const app = await anUpdate(inBatches(2, stopBefore('100%')));
    await command(app, 'cancel');
    await deploy(app, 'v1');
    await command(app, 'continue');
    expect([app.runs.length, app.images]).toEqual([2, 'v1 v1 v1 v1 v1']);
  });

  it('once the server stops refusing it, which the Rollout reports meanwhile', async () => {
    const app = await aRelease(ALL);
    app.world.admission = ({ kind }) => {
      if (kind === kusionKinds.run) throw new KubeError(403, 'over quota');
    };
    await deploy(app, 'v2');
    expect(conditionIn(app.rollout.status, 'Trigger')).toMatchObject({
      reason: 'FailedCreate',
      message: 'over quota',
    });
    app.world.admission = undefined;
    await wait(app, 30);
    expect(app.runs).toHaveLength(1);
  });
});

it('refuses a trigger during a run, and a command outside one', async () => {
  const app = await aRelease(inBatches(stopBefore('100%')));
  await command(app, 'continue');
  await deploy(app, 'v2');
  app.trigger();
  await wait(app);
  expect(messagesOf(app, 'CommandRefused')).toEqual([expect.stringContaining('no run is under way')]);
  expect(messagesOf(app, 'TriggerRefused')).toEqual([expect.stringContaining('is under way')]);
  expect(app.status.phase).toBe('Paused');
});

it('turns the second form of a strategy into targets', async () => {
  const only = (name: string) => ({ names: [{ name }] });
  const targets = [
    { replicas: 1, matchTargets: only('db') },
    { replicas: '40%', matchTargets: only('web') },
  ];
  const app = await aRelease(ALL, { second: 'db' });
  app.world.monitors.length = 0;
  app.patch(kusionKinds.strategy, 'web', { batch: null, batchV2: { batches: [{ targets }] } });
  await deploy(app, 'v2');
  expect([app.status.phase, app.images]).toEqual(['Succeeded', 'v1 v1 v1 v2 v2, v1 v1 v1 v1 v2']);
});

it('keeps the latest run and historyLimit more', async () => {
  const app = await aRelease(ALL, { spec: { historyLimit: 1 } });
  for (const image of ['v2', 'v3', 'v4']) await deploy(app, image);
  expect(app.runs.map(({ status }) => status.targetStatuses[0].updatedRevision)).toEqual(['v3', 'v4']);
});

it('waits for a missing strategy, and says so', async () => {
  const app = await aRelease(ALL);
  app.delete(kusionKinds.strategy);
  await deploy(app, 'v2');
  expect(messagesOf(app, 'DependencyFailure')).toEqual(['RolloutStrategy web does not exist']);
  app.create(kusionKinds.strategy, aStrategy(ALL));
  await wait(app);
  expect(app.images).toBe('v2 v2 v2 v2 v2');
});

describe('a workload', () => {
  it('is managed as soon as it matches, and let go when it no longer does', async () => {
    const app = await aRelease(ALL);
    app.create(kinds.statefulSet, aWorkload('late'));
    app.patch(kinds.statefulSet, 'web', { metadata: { labels: { tier: 'other' } } });
    await wait(app);
    const labelOf = (name: string) => app.get(kinds.statefulSet, name).metadata.labels[MANAGED];
    expect([labelOf('late'), labelOf('web')]).toEqual(['statefulset', undefined]);
  });

  it('stays with its first Rollout until that is deleted', async () => {
    const app = await aRelease(ALL);
    app.create(kusionKinds.rollout, { ...aBatchRollout(), metadata: { name: 'rival' } });
    await wait(app);
    const available = () => conditionIn(app.get(kusionKinds.rollout, 'rival').status, 'Available');
    expect(available().message).toBe('StatefulSet web is managed by Rollout web');
    app.delete(kusionKinds.rollout);
    await wait(app);
    expect([app.rollout, available().status]).toEqual([undefined, 'True']);
  });

  it('is held between runs where there is no webhook', async () => {
    const app = await aRelease(inBatches(1, stopBefore('100%')), { noWebhook: true });
    app.patch(kinds.statefulSet, 'web', { spec: { template: { spec: { containers: [{ image: 'v2' }] } } } });
    await wait(app);
    expect(app.images).toBe('v1 v1 v1 v1 v2');
    await command(app, 'continue');
    expect([app.images, partitionOf(app)]).toEqual(['v2 v2 v2 v2 v2', 2 ** 31 - 1]);
  });
});

it("leaves another class's Rollout alone", async () => {
  const app = await aRelease(ALL);
  app.patch(kusionKinds.rollout, 'web', {
    metadata: { labels: { 'rollout.kusionstack.io/rollout-class': 'blue' } },
  });
  expect((await deploy(app, 'v2')).runs).toEqual([]);
});

it('starts no run during a freeze, unless the Rollout overrides it', async () => {
  const app = await aRelease(ALL);
  app.freeze(true);
  await deploy(app, 'v2');
  expect([app.runs, conditionIn(app.rollout.status, 'Progressing').reason]).toEqual([[], 'Blocked']);
  app.world.monitors.length = 0;
  const annotations = { 'shipper.booking.com/rollout-block.override': 'shop/freeze' };
  app.patch(kusionKinds.rollout, 'web', { metadata: { annotations } });
  await wait(app);
  expect(app.status.phase).toBe('Succeeded');
});
