import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { shipperKinds } from '../../shared/api/shipper/kinds.ts';
import { OVERRIDE_ANNOTATION } from '../../shared/api/shipper/rollout-block.ts';
import { refTo } from '../../shared/kube/object.ts';
import { World } from '../../test/simulation/model/world.ts';
import { NAMESPACE } from '../../test/simulation/rollout/manifests.ts';
import {
  anUpdate,
  aRollout,
  blueGreen,
  canary,
  canaryScale,
  command,
  deploy,
  edit,
  pause,
  via,
  wait,
  weight,
} from '../../test/simulation/rollout/scenario.ts';
import { installAll } from '../../test/simulation/rollout/subject.ts';

const withBlocks = () => new World({ seed: 1, watch: 20, replicaSetSync: 20, podStart: 200 }, installAll);

/** Returns the way to lift it. */
function block(world: World, namespace = NAMESPACE) {
  const made = world.store.create(shipperKinds.rolloutBlock, {
    metadata: { namespace, name: 'sale' },
    spec: { message: 'Big sale' },
  });
  return () => {
    world.store.delete(refTo(shipperKinds.rolloutBlock, made));
    return world.run(60);
  };
}

const steps = [weight(25), pause(), weight(50), pause()];

describe.each([
  ['canary', canary([weight(50)])],
  ['routed canary', canary([weight(50)], via.istio)],
  ['blue-green', blueGreen()],
])('a frozen %s', (_, strategy) => {
  it('scales but starts no update, says why, outlasts its deadline, and goes on when the block is lifted', async () => {
    const app = await aRollout(strategy, { progressDeadlineAbort: true }, withBlocks());
    const lift = block(app.world, 'rollout-blocks-global');
    await deploy(app, 'v2');
    await edit(app, { replicas: 6 });
    await wait(app, 1000);

    const message = 'blocked by RolloutBlock rollout-blocks-global/sale: "Big sale"';
    expect(app.sizes).toEqual({ v1: 6 });
    expect(app.status).toMatchObject({ phase: 'Paused', message });
    expect(app.events('RolloutBlocked')).toEqual([`The update is ${message}`]);

    await lift();
    expect([app.stable, app.status.phase]).toEqual(['v2', 'Healthy']);
  });

  it('holds a first deploy', async () => {
    const world = withBlocks();
    const lift = block(world);
    const app = await aRollout(strategy, {}, world);
    expect(app.sizes).toEqual({});
    await lift();
    expect(app.sizes).toEqual({ v1: 4 });
  });
});

describe('a block in the middle of an update', () => {
  it.each([
    ['promote', { v1: 2, v2: 2 }],
    ['promoteFull', { v2: 4 }],
  ] as const)('holds %s until it is lifted', async (name, sizes) => {
    const app = await anUpdate(canary(steps), {}, withBlocks());
    const lift = block(app.world);
    await command(app, name);
    expect(app.sizes).toEqual({ v1: 3, v2: 1 });
    await lift();
    expect(app.sizes).toEqual(sizes);
    expect(app.events('CommandIgnored')).toEqual([]);
  });

  it('holds traffic even when promotes skip steps and the pods are there', async () => {
    const app = await anUpdate(canary([canaryScale({ replicas: 4 }), ...steps], via.istio), {}, withBlocks());
    block(app.world);
    for (let n = 0; n < 3; n++) await command(app, 'promote');
    expect(app.traffic).toEqual({ v1: 75, v2: 25 });
  });

  it('holds the switch of a promoted preview', async () => {
    const app = await anUpdate(blueGreen({ autoPromotionEnabled: false }), {}, withBlocks());
    const lift = block(app.world);
    await command(app, 'promote');
    expect(app.selectedBy('active')).toBe('v1');
    await lift();
    expect(app.selectedBy('active')).toBe('v2');
  });

  it('holds a timed pause past its end', async () => {
    const app = await anUpdate(canary([weight(25), pause('1m')]), {}, withBlocks());
    block(app.world);
    await wait(app, 300);
    expect(app.sizes).toEqual({ v1: 3, v2: 1 });
  });

  it('lets an abort through', async () => {
    const app = await anUpdate(canary(steps), {}, withBlocks());
    block(app.world);
    await command(app, 'abort');
    expect(app.sizes).toEqual({ v1: 4 });
  });
});

it('goes on once overridden, whatever else the annotation names', async () => {
  const app = await aRollout(canary([weight(50)]), {}, withBlocks());
  block(app.world);
  await deploy(app, 'v2');
  const annotations = { [OVERRIDE_ANNOTATION]: `${NAMESPACE}/gone,${NAMESPACE}/sale` };
  app.world.store.merge(refTo(argoKinds.rollout, app.rollout), { metadata: { annotations } });
  await wait(app);
  expect(app.stable).toBe('v2');
});

it.each([
  ['in another namespace', withBlocks, 'elsewhere'],
  ['while the release controller is off', () => undefined, NAMESPACE],
])('ignores a block %s', async (_, worldOf, namespace) => {
  const app = await aRollout(canary([weight(50)]), {}, worldOf());
  block(app.world, namespace);
  await deploy(app, 'v2');
  expect(app.stable).toBe('v2');
});
