import { readFileSync } from 'node:fs';
import { kinds } from '../../../shared/kube/kinds.ts';
import { inBatches, stopBefore } from '../../support/batches.ts';
import { App, installBatch } from '../batch/app.ts';
import { routedIn } from '../batch/proxy.ts';
import { World } from '../model/world.ts';
import { aFleet, isComplete, writesFrom } from '../release/scenario.ts';
import { restore } from './restore.ts';

/** By the model's clock. The Release's wait of a minute had then run for about 25 s. */
const STORED_AT_SECONDS = 50;

const stored = (name: string) => JSON.parse(readFileSync(`test/simulation/stored/${name}.json`, 'utf8'));

describe('a batch run of the first version', () => {
  async function upgraded(name: string) {
    const timing = { seed: 1, watch: 20, replicaSetSync: 20, podStart: 200 };
    const strategy = inBatches(1, stopBefore('100%'));
    const app = new App(new World(timing, installBatch), { strategy, replicas: 2 }, timing);
    restore(app.world.store, stored(name).home);
    await app.world.run(60);
    return app;
  }
  const leftOf = (app: App) => [routedIn(app.home), app.world.store.all(kinds.service).length, app.images];

  it('keeps its canary as it is, and goes on when told to', async () => {
    const app = await upgraded('canary-serving');
    const touched = new Set(app.world.writes.map(({ target }) => target.kind.kind));
    expect(['StatefulSet', 'Pod', 'HTTPRoute'].filter((kind) => touched.has(kind))).toEqual([]);
    expect([app.runs.length, ...leftOf(app)]).toEqual([1, ['web-stable', 'web-canary'], 3, 'v1 v1']);
    app.command('continue');
    await app.world.run(60);
    expect(leftOf(app)).toEqual([['web'], 1, 'v1 v2']);
  });

  it('can be canceled', async () => {
    const app = await upgraded('canary-serving');
    app.command('cancel');
    await app.world.run(60);
    expect([app.runs.map(({ status }) => status.phase), ...leftOf(app)]).toEqual([
      ['Canceled'],
      ['web'],
      1,
      'v1 v1',
    ]);
  });

  it('finishes removing its forks', async () => {
    expect(leftOf(await upgraded('canary-leaving'))).toEqual([['web'], 1, 'v1 v2']);
  });
});

describe('a Release of the first version', () => {
  async function upgraded(name: string) {
    const shop = aFleet();
    await shop.world.run(STORED_AT_SECONDS);
    const { home, east } = stored(name);
    restore(shop.world.store, home);
    restore(shop.member('east').store, east);
    return shop;
  }

  it('keeps its pods and its timer, and completes', async () => {
    const shop = await upgraded('release-halfway');
    const writes = writesFrom(shop, /scale|pod|create|update|set the|advance/);
    await shop.world.run(20);
    expect([shop.in('east'), writes()]).toEqual(['v1 1/1, v2 1/1', []]);
    await shop.world.run(40);
    expect([shop.in('east'), shop.releases.map(isComplete)]).toEqual(['v2 2/2', [true, true]]);
  });

  it('finishes its abort', async () => {
    const shop = await upgraded('release-aborting');
    const { workloads } = shop.member('east');
    // The model starts only the pods that it made itself.
    workloads.lose(shop.pods('east').find(({ status }) => status?.conditions?.[0].status !== 'True'));
    await shop.world.run(60);
    expect([shop.in('east'), shop.releases.length]).toEqual(['v1 2/2', 1]);
  });
});
