import { expect } from '@jest/globals';
import { numaflowKinds } from '../../../shared/api/numaplane/kinds.ts';
import { type Strategy, VERSIONS } from '../../support/numaflow/manifests.ts';
import { N, type Stream } from '../../support/numaflow/stream.ts';
import { FIRST, type Scenario } from './upgrades.ts';

const LONG_AGO = { annotations: { [`${N}recyclable-start-time`]: new Date(0).toISOString() } };

const hasChildren = (stream: Stream, service: string, pipeline: string) =>
  stream.eventually(`the children are ${service} and ${pipeline}`, async () =>
    expect([await stream.names(numaflowKinds.service), await stream.names(numaflowKinds.pipeline)]).toEqual([
      [service],
      [pipeline],
    ]),
  );

async function aFullStream(stream: Stream, ...how: Parameters<Stream['start']>): Promise<void> {
  await stream.start(...how);
  await stream.eventually('messages are pending', async () =>
    expect(await stream.holdsData('orders-0')).toBe(true),
  );
}

const unreadyServer =
  (release: (stream: Stream) => Promise<unknown>): Scenario =>
  async (stream) => {
    await aFullStream(stream, 'pause-and-drain');
    await stream.setServerReady(false);
    await stream.service({ volume: '2Gi' });
    await stream.warns('buffer', 'NotDrained', /orders-0 may hold data: .*isbsvc not healthy/);
    await stream.has(...FIRST);
    expect(await stream.holdsData('orders-0')).toBe(true);
    await release(stream);
    await hasChildren(stream, 'buffer-1', 'orders-1');
    await stream.isDeployed();
  };

const spelledOutDefault =
  (strategy: Strategy): Scenario =>
  async (stream) => {
    await stream.start(strategy);
    // Under a CRD with no defaults, that is a change like any other.
    const { replicas } = (await stream.child('buffer')).spec.jetstream;
    await stream.service({ replicas, memory: '2Gi' });
    await stream.pipeline({ pods: 2 });
    await stream.hasPods({ 'orders-0': 2 });
    await stream.isDeployed();
    await hasChildren(stream, 'buffer-0', 'orders-0');
    expect([await stream.events('UpgradeStarted'), await stream.events('PipelinesPaused')]).toEqual([[], []]);
  };

/** Nothing that may hold data is deleted on a guess. */
export const dataScenarios: Record<string, Scenario> = {
  "progressive: the server's defaults are no change, even when spelled out": spelledOutDefault('progressive'),
  "pause-and-drain: the server's defaults are no change, even when spelled out":
    spelledOutDefault('pause-and-drain'),
  'a recreation waits for an unready server to come back, and for the drain': unreadyServer((stream) =>
    stream.setServerReady(true),
  ),
  'a recreation with an unready server goes on when the loss is allowed': unreadyServer((stream) =>
    stream.allowDataLoss(),
  ),

  async 'a recreation outwaits the grace period of a pipeline that cannot drain, until that is repaired'(
    stream,
  ) {
    await aFullStream(stream, 'pause-and-drain', { image: 'stuck' });
    await stream.service({ volume: '2Gi' });
    await stream.warns('buffer', 'NotDrained', /orders-0 may hold data: it has not drained in 1 s/);
    expect((await stream.child('orders')).status.phase).toBe('Pausing');
    await stream.pipeline({ image: 'v2' });
    await hasChildren(stream, 'buffer-1', 'orders-1');
    await stream.settles('promoted service 1', 'promoted v2 on 1');
  },

  async 'a pipeline that its user paused before it drained holds a recreation'(stream) {
    await aFullStream(stream, 'pause-and-drain', { image: 'stuck' });
    await stream.pipeline({ paused: true });
    await stream.isDeployed();
    await stream.service({ volume: '2Gi' });
    await stream.warns('buffer', 'NotDrained', /it paused before it drained/);
    await stream.service({ volume: '1Gi' });
    await stream.pipeline({ paused: false });
    await stream.isDeployed();
    await hasChildren(stream, 'buffer-0', 'orders-0');
  },

  async 'a service with no volumes is not restarted under a pipeline that cannot drain'(stream) {
    await aFullStream(stream, 'pause-and-drain', { image: 'stuck' }, { volume: null });
    await stream.service({ version: '2' });
    await stream.warns('buffer', 'NotDrained', /orders-0 may hold data/);
    await stream.has('promoted service 1', 'promoted stuck on 1');
    await stream.service({ version: '1' });
    await stream.isDeployed();
    expect((await stream.child('orders')).spec.lifecycle.pauseGracePeriodSeconds).toBe(1);
  },

  async 'a vertex is not taken out of a pipeline until its buffer is empty'(stream) {
    await aFullStream(stream, 'pause-and-drain', { image: 'stuck' });
    await stream.pipeline({ sink: 'end' });
    await stream.warns('orders', 'NotDrained', /orders-0 may hold data/);
    expect(await stream.names(numaflowKinds.vertex)).toContain('orders-0-out');
    await stream.pipeline({ sink: 'out', image: 'v2' });
    await stream.settles('promoted service 1', 'promoted v2 on 1');
    await stream.pipeline({ sink: 'end' });
    await stream.isDeployed();
    expect(await stream.names(numaflowKinds.vertex)).toEqual([
      'orders-0-end',
      'orders-0-in',
      'orders-0-work',
    ]);
  },

  async 'a retired pipeline that cannot drain is kept, even under forcePromote, until it is marked'(stream) {
    await aFullStream(stream, 'progressive', { image: 'stuck', force: true });
    await stream.pipeline({ image: 'stuck-2' });
    await stream.has('promoted service 1', 'promoted stuck-2 on 1', 'recyclable stuck-2 on 1');
    await stream.mark('orders', 'recyclable', LONG_AGO);
    await stream.has('promoted service 1', 'promoted stuck-2 on 1', 'recyclable-expired stuck-2 on 1');
    await stream.eventually('a Warning says so', async () =>
      expect(await stream.events('NotDrained')).toEqual([
        expect.stringContaining('it did not drain in time'),
      ]),
    );
    await stream.mark('orders', 'recyclable-expired', {
      annotations: { [`${N}marked-for-deletion`]: 'true' },
    });
    await stream.settles('promoted service 1', 'promoted stuck-2 on 1');
  },

  async "a drained pipeline is kept for the windows on its reduce vertex's volumes, until the loss is allowed"(
    stream,
  ) {
    await aFullStream(stream, 'progressive', { shape: 'durableReduce' });
    await stream.pipeline({ image: 'v2' });
    await stream.settles('promoted service 1', 'promoted v2 on 1', 'recyclable-expired v1 on 1');
    await stream.allowDataLoss();
    await stream.has('promoted service 1', 'promoted v2 on 1');
  },

  async "a version that Numaflow does not know fails both rollouts in Numaflow's words, and can be reverted"(
    stream,
  ) {
    await stream.start('pause-and-drain');
    await stream.service({ version: 'bad' });
    for (const [name, reason] of [
      ['buffer', 'ISBSvcFailed'],
      ['orders', 'PipelineFailed'],
    ] as const) {
      await stream.warns(name, reason, new RegExp(VERSIONS.bad));
      await stream.reports(name, { phase: 'Failed', message: expect.stringContaining(VERSIONS.bad) });
    }
    await stream.service({ version: '1' });
    await stream.settles(...FIRST);
    await stream.hasPods({ 'orders-0': 1 });
  },
};
