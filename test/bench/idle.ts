import { setTimeout as sleep } from 'node:timers/promises';
import { Fleet } from './fleet.ts';
import { addHistory, addNeighbours } from './neighbours.ts';
import { handOver, resyncAll } from './resync.ts';
import { routedWithAnalysis } from './shapes.ts';
import { auditSince, startGround, towpath, type TowpathSide, using } from './sides.ts';

const ROLLOUTS = 5;
const FINISHED = ['analysis', 'experiment'];

/** What other people's objects and finished work cost a release, a start, a resync and an idle minute. */
export async function costOfIdleness() {
  const ground = await startGround();
  const measure = async (side: TowpathSide, work: () => Promise<unknown>, start = Date.now()) => {
    const finishedKeys = () => FINISHED.reduce((total, name) => total + side.runner.invocations()[name]!, 0);
    const before =
      start < side.startedAt ? { bytes: 0, keys: 0 } : { bytes: side.bytesRead(), keys: finishedKeys() };
    await work();
    await side.rest();
    const requests = (await auditSince(ground.cluster, start)).filter(({ verb }) => verb !== 'watch');
    return {
      requests: requests.length,
      kilobytes: (side.bytesRead() - before.bytes) / 1000,
      'keys of runs and Experiments': finishedKeys() - before.keys,
    };
  };

  async function releases(side: TowpathSide) {
    const routed = (namespace: string) =>
      Fleet.of(ground.cluster.kube, namespace, ROLLOUTS, routedWithAnalysis(side.metricUrl));
    const [empty, crowded] = await Promise.all([routed('empty'), routed('crowded')]);
    await Promise.all([
      addHistory(empty, side.metricUrl),
      addHistory(crowded, side.metricUrl),
      addNeighbours(crowded),
    ]);
    // A watcher that has seen an object change knows more of it than one that has just taken over.
    await handOver(side);
    await side.rest();
    const rows = {
      [`${ROLLOUTS} releases in an empty namespace`]: await measure(side, () => empty.releaseToTheEnd()),
      [`${ROLLOUTS} releases beside the neighbours`]: await measure(side, () => crowded.releaseToTheEnd()),
    };
    for (const fleet of [empty, crowded]) fleet.close();
    return rows;
  }

  try {
    const released = await using(towpath({ on: ground, linked: true }), releases);
    const start = Date.now();
    return await using(towpath({ on: ground, linked: true }), async (side) => ({
      ...released,
      'a start': await measure(side, () => side.rest({ delayedToo: true }), start),
      'a resync': await measure(side, () => resyncAll(side)),
      'the next resync': await measure(side, () => resyncAll(side)),
      'a handover': await measure(side, () => handOver(side)),
      'an idle minute': await measure(side, () => sleep(60_000)),
    }));
  } finally {
    await ground.stop();
  }
}
