import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { refTo } from '../../../shared/kube/object.ts';
import {
  anApplication,
  anUpdate,
  apply,
  conditionOf,
  everywhere,
  isComplete,
  step,
  stepTo,
  wait,
  waitsOf,
  writesFrom,
} from '../../../test/simulation/release/scenario.ts';

const WAVES = 'towpath.dev/waves';

/** The moves from now on, with each Release's image for its name. */
function movesFrom(shop) {
  const writes = writesFrom(shop, /^set the/);
  const imageOf = (name) =>
    shop.releases.find(({ metadata }) => metadata.name === name).spec.environment.values.image;
  return () =>
    writes().map((reason) =>
      reason.replace(/set the (\w+) of (\S+) to/, (_, what, name) => `${imageOf(name)} ${what}`),
    );
}

it.each([
  [3, ['v1 0/1', 'v1 2/2', 'v1 3/3']],
  [1, ['v1 0/1', 'v1 1/1', 'v1 1/1']],
])(
  'takes a new Application of %i replicas through each step on command, and back',
  async (replicas, pods) => {
    const shop = await anApplication({ strategy: 'vanguard', replicas });
    for (const index of [0, 1, 0, 2]) {
      await stepTo(shop, index);
      expect([shop.fleet, shop.newest.status.achievedStep.step]).toEqual([everywhere(pods[index]), index]);
      expect([waitsOf(shop.newest), isComplete(shop.newest)]).toEqual(
        index < 2 ? [['Command'], false] : [[], true],
      );
    }
  },
);

it.each([
  [4, ['v1 4/4, v2 0/1', 'v1 2/2, v2 2/2', 'v2 4/4']],
  [1, ['v1 1/1, v2 0/1', 'v1 1/1, v2 1/1', 'v2 1/1']],
])('does the same over an incumbent of %i', async (replicas, pods) => {
  const shop = await anUpdate({}, { replicas });
  for (const index of [0, 1, 0, 2]) {
    await stepTo(shop, index);
    expect([shop.fleet, shop.newest.status.achievedStep.step]).toEqual([everywhere(pods[index]), index]);
  }
  expect(shop.events.map((event) => event.split(':')[0])).toEqual(
    expect.arrayContaining([
      'ReleaseCreated',
      'ClustersSelected',
      'StrategyApplied',
      'WaitingForCommand',
      'ReleaseCompleted',
    ]),
  );
});

it('adds pods, then moves traffic, then removes pods, in either direction', async () => {
  const shop = await anUpdate();
  const moves = movesFrom(shop);
  await stepTo(shop, 1);
  await stepTo(shop, 0);
  expect(moves().slice(0, 4)).toEqual(
    ['v2 capacity 50%', 'v2 weight 50', 'v1 weight 50', 'v1 capacity 50%'].map(
      (move) => `${move} in east, west`,
    ),
  );
  const back = moves()
    .slice(4)
    .map((move) => move.replace(/ in .*/, ''));
  expect([...new Set(back)]).toEqual(['v1 capacity 100%', 'v1 weight 100', 'v2 weight 0', 'v2 capacity 1%']);
});

it('goes back safely from a step that it never reached', async () => {
  const shop = await anUpdate();
  await stepTo(shop, 1);
  shop.member('west').isDown = true;
  shop.annotate({ [WAVES]: '[east]' });
  await stepTo(shop, 2);
  shop.member('east').workloads.stall(60);
  await stepTo(shop, 1);
  expect(shop.in('east')).toBe('v1 0/2, v2 4/4');
  await wait(shop, 60);
  expect(shop.in('east')).toBe('v1 2/2, v2 2/2');
});

it('jumps to the last step over an incumbent of no replicas', async () => {
  const shop = await anApplication({ replicas: 0 });
  expect(isComplete(shop.newest)).toBe(true);
  await apply(shop, { image: 'v2', replicas: 2, strategy: 'vanguard' });
  await stepTo(shop, 2);
  expect(shop.fleet).toEqual(everywhere('v2 2/2'));
});

it('holds at a broken image, and says what it waits for', async () => {
  const shop = await apply(await anApplication(), { image: 'broken' });
  expect([shop.fleet, waitsOf(shop.newest)]).toEqual([everywhere('broken 0/4, v1 4/4'), ['Capacity']]);
  expect(shop.world.lastPlan?.waitingFor).toBe(
    `the capacity of ${shop.newest.metadata.name} at step 0: east: 0 of 4 pods are available; west: 0 of 4 pods are available`,
  );
});

it('replaces an incumbent whose pods are all broken', async () => {
  const shop = await anUpdate();
  for (const name of ['east', 'west']) shop.member(name).workloads.breakImage('v1');
  await stepTo(shop, 2);
  expect([shop.fleet, isComplete(shop.newest)]).toEqual([everywhere('v2 4/4'), true]);
});

it('empties a cluster that the contender has left only when the new one carries the traffic', async () => {
  const shop = await anApplication({ regions: ['east'] });
  shop.member('west').workloads.stall(60);
  await apply(shop, { image: 'v2', regions: ['west'] });
  expect(shop.fleet).toEqual({ east: 'v1 4/4', west: 'v2 0/4' });
  await wait(shop, 60);
  expect(shop.fleet).toEqual({ west: 'v2 4/4' });
});

it('undoes an edit of a target before it reaches a pod', async () => {
  const shop = await anApplication();
  const { spec } = shop.target(shipperKinds.trafficTarget);
  const writes = writesFrom(shop, /pod/);
  const clusters = spec.clusters.map((each) => ({ ...each, weight: 0 }));
  shop.world.store.merge(refTo(shipperKinds.trafficTarget, shop.newest), { spec: { clusters } });
  await wait(shop);
  expect([shop.target(shipperKinds.trafficTarget).spec, writes()]).toEqual([spec, []]);
});

describe('a step that cannot be taken', () => {
  it.each([3, -1])('such as %i leaves the last one in force', async (index) => {
    const shop = await anUpdate();
    await stepTo(shop, index);
    const message = `spec.targetStep is ${index}, but the strategy has steps 0 to 2`;
    expect(conditionOf(shop.newest, 'StrategyExecuted')).toMatchObject({ status: 'False', message });
    expect(shop.events).toContain(`StrategyExecutionFailed: ${message}`);
    expect(shop.fleet).toEqual(everywhere('v1 4/4, v2 0/1'));
  });

  it('includes one that routes to no pods', async () => {
    const shop = await apply(await anApplication(), {
      image: 'v2',
      strategy: [step('oops', [100, 0], [0, 100])],
    });
    expect(conditionOf(shop.newest, 'StrategyExecuted').message).toBe(
      'step 0 sends all traffic to the contender, with a capacity of 0',
    );
    expect(shop.fleet).toEqual(everywhere('v1 4/4'));
  });

  it('includes any step of a Release that is not the newest', async () => {
    const shop = await anUpdate();
    await stepTo(shop, 2);
    await apply(shop, { image: 'v3' });
    shop.editRelease({ spec: { targetStep: 0 } }, shop.releases[1]);
    await wait(shop);
    expect(conditionOf(shop.releases[1], 'StrategyExecuted').message).toContain('is ignored');
    expect(shop.fleet).toEqual(everywhere('v2 4/4, v3 0/1'));
  });
});

describe('a cluster that is down', () => {
  it('holds the step everywhere and is named, until it is back', async () => {
    const shop = await anUpdate();
    shop.member('west').isDown = true;
    await stepTo(shop, 1);
    expect([shop.fleet, shop.newest.status.achievedStep.step]).toEqual([everywhere('v1 4/4, v2 0/1'), 0]);
    const { status } = shop.target(shipperKinds.capacityTarget);
    expect(conditionOf(status, 'Ready').message).toBe(
      'west: ClusterUnreachable The member cannot be reached',
    );
    expect(status.clusters[1]).toMatchObject({ name: 'west', availableReplicas: 1 });
    shop.member('west').isDown = false;
    await wait(shop, 60);
    expect(shop.fleet).toEqual(everywhere('v1 2/2, v2 2/2'));
  });

  it.each([
    ['a step back', (shop) => shop.stepTo(0), 'v1 4/4, v2 0/1'],
    ['an abort', (shop) => shop.abort(), 'v1 4/4'],
  ])('does not hold up %s in the others', async (_, command, pods) => {
    const shop = await anUpdate();
    await stepTo(shop, 1);
    shop.member('west').isDown = true;
    command(shop);
    await wait(shop);
    expect(shop.fleet).toEqual({ east: pods, west: 'v1 2/2, v2 2/2' });
    shop.member('west').isDown = false;
    await wait(shop, 60);
    expect(shop.fleet).toEqual(everywhere(pods));
  });
});

describe('waves', () => {
  it.each(['[west, east]', '- [west]', '["west"]\r\n'])(
    'written as %j bring each step to one cluster before the next',
    async (waves) => {
      const shop = await anUpdate({ [WAVES]: waves });
      const moves = movesFrom(shop);
      await stepTo(shop, 1);
      const inOne = (cluster) =>
        ['v2 capacity 50%', 'v2 weight 50', 'v1 weight 50', 'v1 capacity 50%'].map(
          (move) => `${move} in ${cluster}`,
        );
      expect(moves()).toEqual([...inOne('west'), ...inOne('east')]);
    },
  );

  it('keep a broken Release out of the later ones, shared objects and all', async () => {
    const shop = await anApplication({ regions: ['east'] });
    shop.addCluster('canary', { region: 'east' });
    shop.annotate({ [WAVES]: '[canary, east]' });
    await apply(shop, { image: 'broken', regions: [{ name: 'east', replicas: 2 }] });
    expect([shop.fleet, waitsOf(shop.newest)]).toEqual([
      { east: 'v1 4/4', canary: 'broken 0/4' },
      ['Capacity'],
    ]);
    expect(shop.shared('east').data).toEqual({ v1: 'on' });
  });

  it.each([
    ['[wets]', 'no Cluster has the name or region "wets"'],
    ['west, east', 'expected array'],
    ['[west', 'not YAML'],
    [`[${'west,'.repeat(4000)}]`, 'longer than 16384 characters'],
    ['['.repeat(8000), 'not YAML'],
  ])('that cannot be read hold the Release: case %#', async (waves, problem) => {
    const shop = await anUpdate({ [WAVES]: waves });
    expect(conditionOf(shop.newest, 'StrategyExecuted').message).toContain(problem);
    expect(shop.fleet).toEqual(everywhere('v1 4/4'));
  });
});
