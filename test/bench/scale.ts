import { addCrowd } from './crowd.ts';
import { Fleet } from './fleet.ts';
import { peakMegabytes } from './footprint.ts';
import { latencyProbe } from './latency.ts';
import { dropQueuedKeys, fireResync, handOver, loseCheckpoint } from './resync.ts';
import { type Ground, startGround, towpath, type TowpathSide, using } from './sides.ts';
import { releaseOnce } from './throughput.ts';

async function onGround<T>(work: (ground: Ground) => Promise<T>): Promise<T> {
  const ground = await startGround();
  return work(ground).finally(ground.stop);
}

/** Waits for the resync that the runner starts with, and drops what it and the watcher have queued. */
async function skipStart(side: TowpathSide): Promise<void> {
  await side.resynced;
  await dropQueuedKeys(side);
  await side.rest();
}

/** Milliseconds for an abort, among this many Rollouts. */
export const abortsAmong = (size: number, samples: number) =>
  onGround(async (ground) => {
    await addCrowd(ground, size);
    return using(towpath({ on: ground }), async (side) => {
      await skipStart(side);
      const probe = await latencyProbe(ground.cluster.kube);
      const quiet = await probe.spreadOf('abort', samples);

      await loseCheckpoint(side);
      const starting = handOver(side);
      const first = await probe.spreadOf('abort', 1);
      const after = await probe.spreadOf('abort', samples);
      await starting;

      await dropQueuedKeys(side);
      await fireResync(side);
      const resync = await probe.spreadOf('abort', samples);
      probe.close();
      return {
        quiet,
        'while a watcher with no checkpoint starts': first,
        'while it catches up': after,
        'during a resync that visits all': resync,
      };
    });
  });

/** A fleet's releases, alone and then beside this many Rollouts at rest. */
export const releasesAmong = (size: number, releasing: number) =>
  onGround(async (ground) => {
    async function measure(side: TowpathSide, fleet: Fleet) {
      const { seconds, requests } = await releaseOnce(side, fleet);
      return { seconds, requests, "the watcher's megabytes": await peakMegabytes('watcher') };
    }
    let fleet!: Fleet;
    const alone = await using(towpath({ on: ground }), async (side) => {
      fleet = await Fleet.of(ground.cluster.kube, 'fleet', releasing);
      return measure(side, fleet);
    });
    await addCrowd(ground, size);
    const among = await using(towpath({ on: ground }), async (side) => {
      await skipStart(side);
      await handOver(side);
      return measure(side, fleet);
    });
    fleet.close();
    return { alone, among };
  });
