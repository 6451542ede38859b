import { expect } from '@jest/globals';
import { numaflowKinds } from '../../../shared/api/numaplane/kinds.ts';
import type { PipelineOptions, Strategy } from '../../support/numaflow/manifests.ts';
import { N, type Stream } from '../../support/numaflow/stream.ts';
import { BRISK, FAILED, FAILING, FIRST, type Scenario } from './upgrades.ts';

const NOT_YET = { schedule: '0,600,600,1' };

async function scaledByHand(stream: Stream, strategy: Strategy, options: PipelineOptions): Promise<void> {
  await stream.start(strategy, options);
  await stream.patch(numaflowKinds.vertex, 'orders-0-work', { spec: { replicas: 4 } });
  await stream.hasPods({ 'orders-0': 4 });
}

const keepsItsSize =
  (shape: PipelineOptions['shape']): Scenario =>
  async (stream) => {
    await scaledByHand(stream, 'progressive', { shape, ...NOT_YET });
    await stream.pipeline({ image: 'v2' });
    await stream.hasPods({ 'orders-0': 2, 'orders-1': 2 });
    await stream.pipeline({ image: 'v1' });
    await stream.hasPods({ 'orders-0': 4 });
    await stream.pipeline({ image: 'v3', ...BRISK });
    await stream.settles('promoted service 1', 'promoted v3 on 1');
    await stream.hasPods({ 'orders-2': 4 });
  };

const notSplit =
  (options: PipelineOptions): Scenario =>
  async (stream) => {
    await stream.start('progressive', { ...options, ...NOT_YET });
    await stream.pipeline({ image: 'v2' });
    await stream.judges('orders', { initializationComplete: true });
    await stream.eventually('Numaflow has the shares', async () => {
      for (const { metadata, status } of await stream.list(numaflowKinds.pipeline))
        expect(status).toMatchObject({ phase: 'Running', observedGeneration: metadata.generation });
    });
    await stream.hasPods({ 'orders-0': 2, 'orders-1': 2 });
    await stream.pipeline(BRISK);
    await stream.settles('promoted service 1', 'promoted v2 on 1');
    await stream.hasPods({ 'orders-1': 2 });
  };

/** A pipeline gets its pods back, and a partition is never left without one. */
export const podScenarios: Record<string, Scenario> = {
  async 'a trial whose native sidecar crashes fails, and a one-pod vertex with scaling disabled gets its pod back'(
    stream,
  ) {
    await stream.start('progressive', { shape: 'manual' });
    await stream.pipeline({ image: 'bad' });
    await stream.hasPods({ 'orders-1': 1 });
    await stream.eventually('Numaflow has seen the crash', async () =>
      expect((await stream.child('orders', 'trial')).status.conditions).toContainEqual(
        expect.objectContaining({ type: 'VerticesHealthy', reason: 'Unavailable' }),
      ),
    );
    await stream.pipeline(FAILING);
    await stream.judges('orders', {
      ...FAILED,
      failureReasons: [expect.stringContaining('CrashLoopBackOff')],
    });
    await stream.hasPods({ 'orders-0': 1 });
    await stream.pipeline({ image: 'v1' });
    await stream.settles(...FIRST);
  },

  'a vertex with scaling disabled keeps the size set by hand, through a revert and a promotion':
    keepsItsSize('manual'),
  'an autoscaled vertex keeps its size, through a revert and a promotion': keepsItsSize('map'),

  async 'a failed trial that is forced gets the size set by hand'(stream) {
    await scaledByHand(stream, 'progressive', { shape: 'manual', ...FAILING });
    await stream.pipeline({ image: 'bad' });
    await stream.judges('orders', FAILED);
    await stream.hasPods({ 'orders-0': 4 });
    await stream.mark('orders', 'trial', { labels: { [`${N}force-promote`]: 'true' } });
    await stream.hasPods({ 'orders-1': 4 });
  },

  async 'a vertex with scaling disabled keeps the size set by hand, through a pause and a recreation'(
    stream,
  ) {
    await scaledByHand(stream, 'pause-and-drain', { shape: 'manual' });
    await stream.service({ version: '2' });
    await stream.settles('promoted service 2', 'promoted v1 on 2');
    await stream.hasPods({ 'orders-0': 4 });
    await stream.service({ volume: '2Gi' });
    await stream.hasPods({ 'orders-1': 4 });
    await stream.isDeployed();
  },

  async 'an invalid edit in mid-trial gives the promoted pipeline every pod, until it is mended'(stream) {
    await scaledByHand(stream, 'progressive', { shape: 'manual', ...NOT_YET });
    await stream.pipeline({ image: 'v2' });
    await stream.hasPods({ 'orders-0': 2, 'orders-1': 2 });
    await stream.pipeline({ schedule: 'soon' });
    await stream.hasPods({ 'orders-0': 4 });
    await stream.pipeline(BRISK);
    await stream.settles('promoted service 1', 'promoted v2 on 1');
    await stream.hasPods({ 'orders-1': 4 });
  },

  'a reduce vertex is not split': notSplit({ shape: 'reduce' }),
  'an ordered vertex is not split': notSplit({ shape: 'ordered' }),
  'a partitioned vertex is not split': notSplit({ shape: 'partitioned', pods: 2 }),
};
