import { readFileSync } from 'node:fs';
import { installJudges, JudgedApp } from '../analysis/judged-app.ts';
import { World } from '../model/world.ts';
import { checkFinished } from '../rollout/rest.ts';
import { restore } from './restore.ts';

/** By the model's clock. */
const STORED_AT_SECONDS = 15;

async function upgraded(name: string) {
  const lines = readFileSync(`test/simulation/stored/rollout-${name}.jsonl`, 'utf8').trim().split('\n');
  const objects = lines.map((line) => JSON.parse(line));
  const world = new World({ seed: 1, watch: 20, replicaSetSync: 20, podStart: 200 }, installJudges);
  await world.run(STORED_AT_SECONDS);
  const app = new JudgedApp(world, objects[0].spec);
  restore(world.store, objects);
  for (const proxy of app.proxies.values()) proxy.catchUp();
  return app;
}

const factsOf = (app: JudgedApp) => ({
  replicaSets: app.replicaSets.map(({ metadata }) => metadata.name),
  pods: app.pods().map(({ metadata }) => metadata.name),
  routes: app.routes.map(({ name, shares }) => [name, shares]),
  status: ['phase', 'currentStepIndex', 'stableRS', 'currentPodHash'].map((field) => app.status[field]),
});

describe('a Rollout that the first version stored', () => {
  const paused = ['basic-canary', 'header-route', 'ping-pong', 'blue-green'];

  it.each(['at-rest', ...paused])('keeps its revisions, pods, traffic and step (%s)', async (name) => {
    const app = await upgraded(name);
    const before = factsOf(app);
    await app.world.comeToRest();
    expect(factsOf(app)).toEqual(before);
  });

  it.each([...paused, 'stable-emptied'])('can be promoted (%s)', async (name) => {
    const app = await upgraded(name);
    app.promote();
    await app.world.comeToRest();
    checkFinished(app);
    expect(app.sizes).toEqual({ v2: 2 });
  });

  it.each([...paused, 'stable-emptied', 'experiment', 'aborted'])('can be aborted (%s)', async (name) => {
    const app = await upgraded(name);
    app.abort();
    await app.world.comeToRest();
    expect([app.sizes, app.traffic, app.experimentPods]).toEqual([{ v1: 2 }, { v1: 100 }, []]);
  });

  it('gets back a pod for a stable Service that was left with none', async () => {
    const app = await upgraded('stable-emptied');
    await app.world.comeToRest();
    expect([app.sizes, app.traffic, app.selectedBy('stable')]).toEqual([{ v1: 1, v2: 2 }, { v2: 100 }, 'v1']);
  });

  it('finishes its experiment, and starts no second one', async () => {
    const app = await upgraded('experiment');
    await app.world.comeToRest();
    expect([app.experiments.map(({ status }) => status.phase), app.status.phase]).toEqual([
      ['Successful'],
      'Paused',
    ]);
  });
});
