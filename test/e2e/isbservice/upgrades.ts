import { expect } from '@jest/globals';
import { numaflowKinds, numaplaneKinds, riderKinds } from '../../../shared/api/numaplane/kinds.ts';
import {
  aBudgetRider,
  aScalerRider,
  type PipelineOptions,
  type ServiceOptions,
  type Strategy,
  VERSIONS,
} from '../../support/numaflow/manifests.ts';
import { conditionOf, N, type Stream } from '../../support/numaflow/stream.ts';

export type Scenario = (stream: Stream) => Promise<unknown>;

/** A good trial passes as soon as it is healthy. */
export const BRISK = { schedule: '0,600,0,1', graceSeconds: 1 };
/** A trial that is not healthy fails in a second. */
export const FAILING = { schedule: '0,1,0,1' };
export const FAILED = { assessmentResult: 'Failure' };
export const FIRST = ['promoted service 1', 'promoted v1 on 1'];

const everyChange =
  (strategy: Strategy, names: { afterVersion: string; afterVolume: string }): Scenario =>
  async (stream) => {
    await stream.start(strategy);
    await stream.service({ version: '2' });
    await stream.settles('promoted service 2', 'promoted v1 on 2');
    expect(await stream.names(numaflowKinds.service)).toEqual([`buffer-${names.afterVersion}`]);
    expect(await stream.events('PipelinesPaused')).toHaveLength(strategy === 'pause-and-drain' ? 1 : 0);

    await stream.service({ memory: '2Gi' });
    await stream.isDeployed();
    const { metadata, spec } = await stream.child('buffer');
    expect([metadata.name, spec.jetstream.containerTemplate.resources.limits.memory]).toEqual([
      `buffer-${names.afterVersion}`,
      '2Gi',
    ]);

    await stream.service({ volume: '2Gi' });
    await stream.eventually('only the new children are left', async () => {
      expect(await stream.names(numaflowKinds.service)).toEqual([`buffer-${names.afterVolume}`]);
      expect(await stream.names(numaflowKinds.pipeline)).toEqual([`orders-${names.afterVolume}`]);
      expect(await stream.names(riderKinds.budget)).toEqual([`buffer-${names.afterVolume}`]);
    });
    await stream.isDeployed();
  };

const together =
  (strategy: Strategy, change: ServiceOptions): Scenario =>
  async (stream) => {
    await stream.start(strategy);
    await Promise.all([stream.service(change), stream.pipeline({ image: 'v2' })]);
    const { version = '1' } = change;
    await stream.isDeployed();
    await stream.settles(`promoted service ${version}`, `promoted v2 on ${version}`);
    expect(JSON.stringify((await stream.child('buffer')).spec)).toContain(
      `"${change.volume ?? change.memory ?? VERSIONS[version]}"`,
    );
  };

const idle =
  (options: PipelineOptions): Scenario =>
  async (stream) => {
    await stream.start('progressive', { ...options, schedule: '600,600,600,1' });
    await stream.pipeline({ image: 'bad' });
    await stream.settles('promoted service 1', 'promoted bad on 1');
    await stream.judges('orders', { forcedSuccess: true, forcedSuccessReason: 'no_data_ingestion' });
  };

const undoneAtOnce =
  (strategy: Strategy): Scenario =>
  async (stream) => {
    // Neither change can finish: the trial is not yet assessed, and the pipeline cannot drain.
    await stream.start(strategy, {
      image: 'stuck',
      schedule: '600,600,0,1',
      graceSeconds: strategy === 'progressive' ? 1 : 600,
    });
    await Promise.all([stream.service({ version: '2' }), stream.pipeline({ image: 'v2' })]);
    for (const name of ['buffer', 'orders'])
      await stream.reports(name, { upgradeInProgress: expect.any(String) });
    await Promise.all([stream.service({ version: '1' }), stream.pipeline({ image: 'stuck' })]);
    await stream.isDeployed();
    const promoted = await Promise.all([stream.child('buffer'), stream.child('orders')]);
    expect(promoted.map(({ metadata }) => metadata.name)).toEqual(['buffer-0', 'orders-0']);
    expect(await stream.summary()).toEqual(
      expect.arrayContaining(['promoted service 1', 'promoted stuck on 1']),
    );
  };

export const upgradeScenarios: Record<string, Scenario> = {
  'progressive takes a new version, memory limit and volume': everyChange('progressive', {
    afterVersion: '1',
    afterVolume: '2',
  }),
  'pause-and-drain takes a new version, memory limit and volume': everyChange('pause-and-drain', {
    afterVersion: '0',
    afterVolume: '1',
  }),
  'no-strategy takes a new version, memory limit and volume': everyChange('no-strategy', {
    afterVersion: '0',
    afterVolume: '1',
  }),

  async 'a failed trial is drained by a good spec, and not by a bad one'(stream) {
    await stream.start('progressive');
    await stream.pipeline({ image: 'bad-1', ...FAILING });
    await stream.judges('orders', FAILED);
    await stream.pipeline({ image: 'bad-2' });
    await stream.judges('orders', { ...FAILED, name: 'orders-2' });
    await stream.mark('orders', 'trial', { labels: { [`${N}force-promote`]: 'true' } });
    await stream.eventually('the bad spec has been tried', async () => {
      const [{ metadata }, ...others] = await stream.children('orders', 'recyclable');
      expect([metadata.name, await stream.holdsData('orders-1'), others]).toEqual(['orders-1', true, []]);
      expect(metadata.annotations[`${N}force-drain-specs-completed`]).toBe('orders-2,');
    });
    await stream.pipeline({ image: 'v2', ...BRISK });
    await stream.settles('promoted service 1', 'promoted v2 on 1');
    expect(await stream.events('DrainExpired')).toEqual([]);
  },

  async 'a bad service and pipeline fail, and corrected ones succeed'(stream) {
    await stream.start('progressive');
    await stream.pipeline({ image: 'bad', ...FAILING });
    await stream.service({ version: 'bad' });
    await stream.judges('buffer', {
      ...FAILED,
      failureReasons: ['Pipeline orders failed', expect.stringContaining(VERSIONS.bad)],
    });
    await stream.reports('buffer', { phase: 'Pending', upgradeInProgress: 'Progressive' });

    await stream.pipeline({ image: 'v2', ...BRISK });
    await stream.service({ version: '2' });
    await stream.settles('promoted service 2', 'promoted v2 on 2');
    expect(await stream.events('DrainExpired')).toEqual([]);
  },

  async 'a bad pipeline fails a good service, and labels promote both'(stream) {
    await stream.start('progressive');
    await stream.pipeline({ image: 'bad', ...FAILING });
    await stream.service({ version: '2' });
    await stream.judges('buffer', FAILED);
    expect(conditionOf(await stream.rollout('buffer'), 'ProgressiveUpgradeSucceeded').status).toBe('False');
    for (const name of ['orders', 'buffer']) {
      await stream.mark(name, 'trial', { labels: { [`${N}force-promote`]: 'true' } });
      await stream.judges(name, { assessmentResult: 'Success', forcedSuccessReason: 'force_promote' });
    }
    await stream.isDeployed();
    expect(await stream.summary()).toEqual(
      expect.arrayContaining(['promoted service 2', 'promoted bad on 2']),
    );
    expect((await stream.child('buffer')).metadata.labels[`${N}progressive-result-state`]).toBe(
      'force-promoted',
    );
  },

  async 'a bad service fails its pipeline, which gets its pods back, and a revert retires both trials'(
    stream,
  ) {
    await stream.start('progressive', { pods: 3, ...FAILING });
    await stream.service({ version: 'bad' });
    await stream.judges('orders', { ...FAILED, interStepBufferServiceName: 'buffer-1' });
    await stream.judges('buffer', FAILED);
    await stream.eventually('the pods are back', async () =>
      expect(await stream.pods()).toEqual({ 'orders-0': 3 }),
    );
    await stream.service({ version: '1' });
    await stream.settles(...FIRST);
    await stream.judges('buffer', { discontinued: true });
  },

  async 'forcePromote on both promotes a bad image'(stream) {
    await stream.start('progressive', { force: true }, { force: true });
    await Promise.all([stream.service({ version: '2' }), stream.pipeline({ image: 'bad' })]);
    await stream.settles('promoted service 2', 'promoted bad on 2');
    await stream.judges('buffer', { forcedSuccess: true, forcedSuccessReason: 'rollout_configuration' });
  },

  async 'the service finishes its upgrade when only the pipeline is reverted'(stream) {
    await stream.start('progressive', { pods: 3, schedule: '600,600,0,1' });
    await Promise.all([stream.service({ version: '2' }), stream.pipeline({ image: 'v2' })]);
    await stream.has(...FIRST, 'trial service 2', 'trial v2 on 2');
    const { name } = (await stream.child('orders', 'trial')).metadata;
    await stream.eventually('the pods are split', async () =>
      expect(await stream.pods()).toEqual({ 'orders-0': 1, [name]: 2 }),
    );
    await stream.pipeline({ image: 'v1', schedule: '0,600,1,1' });
    await stream.settles('promoted service 2', 'promoted v1 on 2');
    expect((await stream.child('orders')).spec.vertices[1].scale).toEqual({ min: 3, max: 10 });
  },

  async 'a failed pipeline is reverted, and drained by the old spec'(stream) {
    await stream.start('progressive', FAILING);
    await stream.pipeline({ image: 'bad' });
    await stream.judges('orders', FAILED);
    await stream.pipeline({ image: 'v1' });
    await stream.settles(...FIRST);
    expect(await stream.names(numaflowKinds.pipeline)).toEqual(['orders-0']);
  },

  async 'pause-and-drain waits for a pipeline until it allows data loss'(stream) {
    await stream.start('pause-and-drain', { image: 'stuck', graceSeconds: 600 });
    const isPausing = () =>
      stream.eventually('the pipeline is pausing', async () =>
        expect((await stream.child('orders')).status.phase).toBe('Pausing'),
      );

    await stream.service({ version: '2' });
    await isPausing();
    expect(conditionOf(await stream.rollout('buffer'), 'PausingPipelines')).toMatchObject({
      status: 'True',
      message: 'Waiting for Pipeline orders-0 to pause',
    });
    await stream.has('promoted service 1', 'promoted stuck on 1');
    await stream.allowDataLoss();
    await stream.settles('promoted service 2', 'promoted stuck on 2');

    await stream.allowDataLoss(false);
    await stream.pipeline({ image: 'v2' });
    await isPausing();
    await stream.has('promoted service 2', 'promoted stuck on 2');
    await stream.allowDataLoss();
    await stream.settles('promoted service 2', 'promoted v2 on 2');
  },

  async 'a failed pipeline holds up neither its service nor its own repair'(stream) {
    await stream.start('pause-and-drain', { image: 'invalid' });
    await stream.service({ version: '2' });
    await stream.settles('promoted service 2', 'promoted invalid on 2');
    await stream.pipeline({ image: 'v2' });
    await stream.settles('promoted service 2', 'promoted v2 on 2');
  },

  async 'a pipeline resumes from where it was with fastResume, and otherwise gradually'(stream) {
    await stream.start('pause-and-drain', { fastResume: true });
    await stream.patch(numaflowKinds.vertex, 'orders-0-work', { spec: { replicas: 2 } });
    for (const [image, fastResume, pods] of [
      ['v2', true, 2],
      ['v3', false, 1],
    ] as const) {
      await stream.pipeline({ image, fastResume });
      await stream.settles('promoted service 1', `promoted ${image} on 1`);
      await stream.hasPods({ 'orders-0': pods });
    }
  },

  async 'edits to children are undone, a user pauses and resumes, and a deleted service outlives its pipelines'(
    stream,
  ) {
    await stream.start('no-strategy', { labels: { of: '{{.pipeline-name}}' } });
    expect((await stream.child('orders')).metadata.labels).toMatchObject({
      of: 'orders-0',
      [`${N}isbsvc-child-name`]: 'buffer-0',
    });
    const { watermark } = (await stream.child('orders')).spec;
    await stream.patch(numaflowKinds.pipeline, 'orders-0', { spec: { watermark: { disabled: true } } });
    await stream.patch(riderKinds.budget, 'buffer-0', { spec: { maxUnavailable: 2 } });
    await stream.eventually('both are as they were', async () => {
      expect((await stream.child('orders')).spec.watermark).toEqual(watermark);
      expect(await stream.list(riderKinds.budget)).toMatchObject([{ spec: { maxUnavailable: 1 } }]);
    });
    for (const paused of [true, false]) {
      await stream.pipeline({ paused });
      await stream.isDeployed();
    }

    await stream.delete(numaplaneKinds.serviceRollout, 'buffer');
    await stream.reports('buffer', {
      conditions: expect.arrayContaining([expect.objectContaining({ reason: 'InUse' })]),
    });
    expect((await stream.child('buffer')).metadata.deletionTimestamp).toBeUndefined();
    await stream.delete(numaplaneKinds.pipelineRollout, 'orders');
    await stream.has();
    await stream.eventually('the rollouts have gone', async () => {
      expect([await stream.rollout('buffer'), await stream.rollout('orders')]).toEqual([
        undefined,
        undefined,
      ]);
    });
  },

  async 'riders follow their service, and an edit to a progressive one starts a trial'(stream) {
    await stream.start('progressive', {}, { riders: [aBudgetRider(1, true), aScalerRider] });
    await stream.reports('buffer', { riders: [{ name: 'extra-buffer-0' }, { name: 'scaler-buffer-0' }] });
    await stream.service({ riders: [aBudgetRider(2, true), aScalerRider] });
    await stream.eventually('only the new service has riders', async () => {
      expect(await stream.names(riderKinds.budget)).toEqual(['buffer-1', 'extra-buffer-1']);
      expect(await stream.list(riderKinds.horizontalScaler)).toMatchObject([
        { spec: { scaleTargetRef: { name: 'buffer-1-js' } } },
      ]);
    });
    await stream.service({ riders: [] });
    await stream.isDeployed();
    expect([
      ...(await stream.names(riderKinds.budget)),
      ...(await stream.names(riderKinds.horizontalScaler)),
    ]).toEqual(['buffer-1']);
  },

  'progressive: everything is changed and reverted at once': undoneAtOnce('progressive'),
  'pause-and-drain: everything is changed and reverted at once': undoneAtOnce('pause-and-drain'),
  'a paused pipeline is neither assessed nor drained': idle({ paused: true }),
  'a pipeline with no source pods is neither assessed nor drained': idle({ sourceOff: true }),
  'progressive: an image and a version change together': together('progressive', { version: '2' }),
  'progressive: an image and a volume change together': together('progressive', { volume: '2Gi' }),
  'progressive: an image and a memory limit change together': together('progressive', { memory: '2Gi' }),
  'pause-and-drain: an image and a version change together': together('pause-and-drain', { version: '2' }),
  'pause-and-drain: an image and a volume change together': together('pause-and-drain', { volume: '2Gi' }),
  'pause-and-drain: an image and a memory limit change together': together('pause-and-drain', {
    memory: '2Gi',
  }),
};
