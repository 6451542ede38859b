import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { refTo } from '../../../shared/kube/object.ts';
import {
  anApplication,
  anUpdate,
  apply,
  conditionOf,
  everywhere,
  stepTo,
  wait,
  writesFrom,
} from '../../../test/simulation/release/scenario.ts';
import { chooseClusters, scoreOf } from './choose.ts';

const CLUSTERS = 'shipper.booking.com/release.clusters';

describe('the choice of clusters', () => {
  const fleet = (specs: Record<number, object> = {}): any[] =>
    ['us-east', 'us-east', 'eu-west', 'eu-west'].map((region, n) => ({
      metadata: { name: `cluster-${n}` },
      spec: { region, ...specs[n] },
    }));
  const regions = [{ name: 'us-east' }, { name: 'eu-west' }];
  const choose = (specs = {}, requirements = {}): any =>
    chooseClusters('test-application', { regions, ...requirements }, fleet(specs));
  const heavy = { scheduler: { weight: 900 } };

  it.each([
    [{}, ['87.907', '415.088', '95.532', '14.513'], [1, 2]],
    [{ 0: heavy, 3: heavy }, ['791.165', '415.088', '95.532', '130.614'], [0, 3]],
    [
      { 0: { scheduler: { identity: 'cluster-1', weight: 101 } } },
      ['419.239', '415.088', '95.532', '14.513'],
      [0, 2],
    ],
  ])("is Shipper's with %j", (specs, scores, chosen) => {
    expect(fleet(specs).map((cluster) => scoreOf('test-application', cluster).toFixed(3))).toEqual(scores);
    expect(choose(specs).clusters).toEqual(chosen.map((n) => `cluster-${n}`));
  });

  it('passes over clusters that are unschedulable or lack a capability', () => {
    expect(choose({ 1: { scheduler: { unschedulable: true } } }).clusters).toEqual([
      'cluster-0',
      'cluster-2',
    ]);
    const gpu = { capabilities: ['gpu'] };
    expect(choose({ 0: gpu, 3: gpu }, gpu).clusters).toEqual(['cluster-0', 'cluster-3']);
  });

  it('takes a cluster of weight 0 last', () => {
    const specs = { 1: { scheduler: { weight: 0 } } };
    expect(choose(specs).clusters).toEqual(['cluster-0', 'cluster-2']);
    expect(choose(specs, { regions: [{ name: 'us-east', replicas: 2 }] }).clusters).toEqual([
      'cluster-0',
      'cluster-1',
    ]);
  });

  it.each([
    [{ regions: [] }, 'NoRegionsSpecified'],
    [{ regions: [{ name: 'us-east', replicas: 0 }] }, 'NoRegionsSpecified'],
    [{ capabilities: ['a', 'b', 'a'] }, 'DuplicateCapabilityRequirement'],
    [{ regions: [{ name: 'us-east', replicas: 3 }], capabilities: ['gpu'] }, 'NotEnoughClustersInRegion'],
    [{ capabilities: ['gpu'] }, 'NotEnoughCapableClustersInRegion'],
  ])('refuses %j', (requirements, reason) => {
    expect(choose({}, requirements)).toMatchObject({ ok: false, reason });
  });
});

it('never moves a Release because a Cluster was edited', async () => {
  const shop = await anApplication();
  const writes = writesFrom(shop);
  shop.world.store.merge(
    { kind: shipperKinds.cluster, name: 'west' },
    { spec: { scheduler: { unschedulable: true } } },
  );
  await wait(shop);
  expect(writes()).toEqual([]);
});

it('follows an edit of its list of clusters, and leaves a cluster only once the others carry the traffic', async () => {
  const shop = await anApplication({ regions: ['east'] });
  shop.member('west').workloads.stall(60);
  shop.editRelease({ metadata: { annotations: { [CLUSTERS]: 'west' } } });
  await wait(shop);
  expect(shop.fleet).toEqual({ east: 'v1 4/4', west: 'v1 0/4' });
  await wait(shop, 60);
  expect(shop.fleet).toEqual({ west: 'v1 4/4' });
  expect(shop.member('east').store.all(kinds.service)).toEqual([]);
  expect(shop.application.metadata.annotations['towpath.dev/clusters']).toBe('west');
});

it.each([shipperKinds.installationTarget, shipperKinds.capacityTarget, shipperKinds.trafficTarget])(
  'makes a deleted $kind again without touching a pod',
  async (kind) => {
    const shop = await anUpdate({}, { replicas: 3 });
    await stepTo(shop, 1);
    const { spec } = shop.target(kind);
    const writes = writesFrom(shop, /scale|pod/);
    shop.world.store.delete(refTo(kind, shop.newest));
    await wait(shop);
    expect([shop.target(kind).spec, writes()]).toEqual([spec, []]);
  },
);

it('names what is wrong with a chart, and returns the incumbent to full size', async () => {
  const shop = await anUpdate();
  await stepTo(shop, 1);
  await apply(shop, { image: 'v3', chart: 'unfit' });
  expect(conditionOf(shop.newest, 'Scheduled')).toMatchObject({
    status: 'False',
    reason: 'ChartError',
    message: expect.stringContaining('needs one Service'),
  });
  expect(shop.world.lastPlan?.terminal).toContain('needs one Service');
  expect(shop.fleet).toEqual(everywhere('v1 4/4'));
});

it('tries a repository again by itself', async () => {
  const shop = await anApplication();
  shop.repository.isDown = true;
  await apply(shop, { image: 'v2' });
  expect(conditionOf(shop.newest, 'Scheduled').reason).toBe('ChartFetchFailure');
  shop.repository.isDown = false;
  await wait(shop, 45);
  expect(shop.fleet).toEqual(everywhere('v2 4/4'));
});
