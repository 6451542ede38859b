import { canaryRollout } from '../support/rollouts.ts';
import { useSandbox } from '../support/sandbox.ts';
import { livePods, untilPods } from '../support/versions.ts';
import { plugin } from './plugin.ts';

const cluster = useSandbox();
const run = (line: string) => plugin(cluster, line);
const get = () => run('get rollout shop --no-color');

async function updateTo(image: string) {
  await run(`set image shop app=${image}`);
  await cluster.untilRollout('shop', { phase: 'Paused', currentStepIndex: 1 });
}

async function expectHealthyOn(tag: string) {
  expect(await run('status shop')).toMatch(/Healthy\n$/);
  await untilPods(cluster, { [tag]: 4 });
}

beforeEach(async () => {
  const steps = [{ setWeight: 25 }, { pause: {} }, { setWeight: 50 }, { pause: {} }];
  await cluster.apply(canaryRollout('shop', { steps }));
  await expectHealthyOn('v1');
});

it('get and list show an update begun by set image', async () => {
  await updateTo('shop:v2');
  await untilPods(cluster, { v1: 3, v2: 1 });

  const tree = await get();
  for (const line of [
    /Status: +॥ Paused\nMessage: +CanaryPauseStep/,
    /Step: +1\/4\n +SetWeight: +25\n +ActualWeight: +25/,
    /shop:v1 \(stable\)/,
    /shop:v2 \(canary\)/,
    /revision:2.*\n.*ReplicaSet +✔ Healthy .* canary/,
    /revision:1.*\n.*ReplicaSet +✔ Healthy .* stable/,
  ]) {
    expect(tree).toMatch(line);
  }
  expect(await run('list rollouts')).toMatch(/shop +Canary +Paused +1\/4 +25 +4\/4 +4 +1 +4/);
});

it('promote goes from pause to pause, and then to the end', async () => {
  await updateTo('shop:v2');
  await run('promote shop');
  await cluster.untilRollout('shop', { phase: 'Paused', currentStepIndex: 3 });
  await untilPods(cluster, { v1: 2, v2: 2 });
  await run('promote shop');
  await expectHealthyOn('v2');
  expect(await get()).toMatch(/shop:v2 \(stable\)/);
});

it('abort makes status fail, retry starts again, and promote --full finishes', async () => {
  await updateTo('shop:v2');
  await run('abort shop');
  await expect(run('status shop')).rejects.toThrow(/degraded state with message: RolloutAborted/);
  await untilPods(cluster, { v1: 4 });

  await run('retry rollout shop');
  await cluster.untilRollout('shop', { phase: 'Paused', currentStepIndex: 1 });
  await run('promote shop --full');
  await expectHealthyOn('v2');
});

it('undo returns to the stable version at once, and to an older one by the steps', async () => {
  await updateTo('shop:v2');
  await run('undo shop');
  await expectHealthyOn('v1');

  await run('undo shop --to-revision=2');
  await cluster.untilRollout('shop', { phase: 'Paused', currentStepIndex: 1 });
  await untilPods(cluster, { v1: 3, v2: 1 });
  expect((await get()).match(/revision:\d+/g)).toEqual(['revision:4', 'revision:3']);
});

it('pause holds an update until promote', async () => {
  await run('pause shop');
  await run('set image shop app=shop:v2');
  await cluster.untilRollout('shop', { phase: 'Paused', message: 'manually paused' });
  await untilPods(cluster, { v1: 4 });
  await run('promote shop --full');
  await expectHealthyOn('v2');
  expect(await get()).toMatch(/Step: +4\/4/);
});

it('restart replaces every pod, with no new revision', async () => {
  const names = async () => (await livePods(cluster)).map((pod) => pod.metadata.name);
  const before = await names();
  await run('restart shop --in 2s');
  await expectHealthyOn('v1');
  expect((await names()).filter((name) => before.includes(name))).toEqual([]);
  expect((await get()).match(/revision:\d+/g)).toEqual(['revision:1']);
});
