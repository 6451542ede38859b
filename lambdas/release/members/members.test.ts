import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { KubeError } from '../../../shared/kube/errors.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { refTo } from '../../../shared/kube/object.ts';
import {
  aFleet,
  anApplication,
  anUpdate,
  apply,
  conditionOf,
  everywhere,
  step,
  stepTo,
  wait,
  writesFrom,
} from '../../../test/simulation/release/scenario.ts';
import { reportOn, sadPodsIn, troubleOf } from '../status/pods.ts';
import { replicasAt, shareOf } from './site.ts';

const { installationTarget, capacityTarget, trafficTarget } = shipperKinds;

describe("Shipper's arithmetic", () => {
  it('rounds pods up', () => {
    expect([0, 1, 34, 67].map((percent) => replicasAt(3, percent))).toEqual([0, 1, 2, 3]);
  });

  it('shares pods in its own order of operations', () => {
    const loads = [
      { replicas: 10, weight: 28 },
      { replicas: 15, weight: 72 },
    ];
    expect(loads.map((load) => shareOf(load, loads))).toEqual([8, 15]);
  });

  it('gives 90/10 over ten pods each as ten and two', async () => {
    const shop = await anApplication({ replicas: 10, regions: ['east'] });
    await apply(shop, { image: 'v2', strategy: [step('canary', [100, 100], [90, 10])] });
    expect(shop.in('east')).toBe('v1 10/10, v2 2/10');
    const statuses = shop.releases.map((release) => shop.target(trafficTarget, release).status);
    expect(statuses.map(({ clusters }) => clusters[0].achievedTraffic)).toEqual([50, 10]);
    expect(statuses.map((status) => conditionOf(status, 'Ready').status)).toEqual(['True', 'True']);
    expect(shop.target(capacityTarget).status.clusters[0]).toMatchObject({
      availableReplicas: 10,
      achievedPercent: 100,
    });
  });
});

describe('traffic', () => {
  it('goes to a replacement pod', async () => {
    const shop = await anApplication();
    shop.member('west').workloads.lose(shop.pods('west')[0]);
    await wait(shop, 2);
    expect(shop.fleet).toEqual(everywhere('v1 4/4'));
  });

  it('moves from a pod that turns unready to one that is ready', async () => {
    const shop = await anApplication({ regions: ['east'] });
    await apply(shop, { image: 'v2', strategy: [step('canary', [100, 100], [9, 1])] });
    shop.member('east').workloads.lose(shop.serving('east').at(-1), 600);
    await wait(shop, 2);
    expect(shop.in('east')).toBe('v1 4/4, v2 1/4');
  });

  it('stays with the incumbent when the contender loses its pods', async () => {
    const shop = await anUpdate();
    await stepTo(shop, 1);
    const { workloads } = shop.member('east');
    workloads.breakImage('v2');
    await wait(shop);
    expect(shop.in('east')).toBe('v1 2/2, v2 0/2');
    expect(conditionOf(shop.target(trafficTarget).status.clusters[0], 'Ready').reason).toBe('PodsNotReady');
    expect(shop.target(capacityTarget).status.clusters[0].sadPods).toHaveLength(2);
  });
});

describe('installation', () => {
  it("undoes a change of a Deployment's size", async () => {
    const shop = await anApplication();
    const { store } = shop.member('east');
    store.merge(refTo(kinds.deployment, store.all(kinds.deployment)[0]), { spec: { replicas: 9 } });
    await wait(shop);
    expect(shop.fleet).toEqual(everywhere('v1 4/4'));
  });

  it.each([kinds.deployment, kinds.service])('makes a deleted $kind again', async (kind) => {
    const shop = await anUpdate();
    const { store } = shop.member('east');
    store.delete(refTo(kind, store.all(kind)[0]));
    await wait(shop);
    expect(shop.fleet).toEqual(everywhere('v1 4/4, v2 0/1'));
    expect(shop.shared('east', kinds.service, 'shop').metadata).toMatchObject({
      labels: { 'shipper-owned-by': shop.newest.metadata.name },
      ownerReferences: [{ kind: 'ConfigMap' }, { kind: 'ConfigMap' }],
    });
  });

  it("replaces the last chart's fields in a shared object, and keeps everybody else's", async () => {
    const shop = await anApplication();
    shop
      .member('east')
      .store.merge(refTo(kinds.configMap, shop.shared('east')), { data: { injected: 'yes' } });
    await apply(shop, { image: 'v2' });
    expect(shop.shared('east').data).toEqual({ v2: 'on', injected: 'yes' });
    expect(shop.target(installationTarget).spec.canOverride).toBe(false);
  });

  it("touches nothing if one of the chart's names is somebody else's", async () => {
    const shop = aFleet();
    const { store } = shop.member('west');
    const theirs = store.create(kinds.configMap, { metadata: { namespace: 'shop', name: 'settings' } });
    await apply(shop);
    expect(conditionOf(shop.target(installationTarget), 'Operational').message).toBe(
      `west: OwnershipConflict ConfigMap "settings" already exists, and is not this Application's`,
    );
    expect(store.all(kinds.configMap)).toEqual([theirs]);
    store.delete(refTo(kinds.configMap, theirs));
    await wait(shop, 45);
    expect(shop.fleet).toEqual(everywhere('v1 4/4'));
  });

  it('names a refusal, and keeps the incumbent up in that cluster meanwhile', async () => {
    const shop = await anApplication();
    shop.world.admission = ({ kind }, cluster) => {
      if (kind.kind === 'Widget' && cluster === 'west') throw new KubeError(403, 'widgets is forbidden');
    };
    await apply(shop, {
      image: 'v2',
      extra: [{ apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name: 'w' } }],
    });
    expect(shop.world.lastPlan?.waitingFor).toMatch(/west: cannot create Widget "w" .*widgets is forbidden/);
    const writes = writesFrom(shop);
    await wait(shop, 300);
    expect(writes()).toEqual([]);
    shop.member('west').workloads.lose(shop.pods('west')[0]);
    await wait(shop);
    expect(shop.fleet).toEqual(everywhere('v1 4/4'));
  });

  it('does not run a finished Job again after an abort', async () => {
    const job = { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'migrate' } };
    const shop = await anApplication({ extra: [job] });
    const { store } = shop.member('east');
    store.delete(refTo(kinds.job, store.all(kinds.job)[0]));
    await apply(shop, { image: 'broken', extra: [] });
    shop.abort();
    await wait(shop);
    expect([shop.shared('east').data, store.all(kinds.job)]).toEqual([{ v1: 'on' }, []]);
  });

  it('takes over what Shipper installed without restarting or unlabelling a pod', async () => {
    const shop = await anUpdate();
    await stepTo(shop, 1);
    const writes = writesFrom(shop, /scale|pod|create|update|set the/);
    for (const { store } of shop.world.members.values()) {
      for (const map of store.all(kinds.configMap))
        store.merge(refTo(kinds.configMap, map), { metadata: { annotations: null } });
    }
    shop.annotate({ 'towpath.dev/clusters': null, 'towpath.dev/newest-hash': null });
    await wait(shop);
    expect([writes(), conditionOf(shop.target(installationTarget), 'Ready').status]).toEqual([[], 'True']);
  });
});

it('reports unhealthy pods by name and by cause', () => {
  const pod = (name: string, state: object, status: string): any => ({
    metadata: { name },
    status: { conditions: [{ type: 'Ready', status }], containerStatuses: [{ name: 'app', state }] },
  });
  const waiting = { waiting: { reason: 'ErrImagePull', message: 'not found' } };
  const pods = [
    pod('a', { running: {} }, 'True'),
    ...Array.from('gfedcb', (name) => pod(name, waiting, 'False')),
  ];
  expect(sadPodsIn(pods)?.map(({ name }) => name)).toEqual(['b', 'c', 'd', 'e', 'f']);
  expect(troubleOf(pods)).toBe('pod b has ErrImagePull');
  const counted = (status: string, count: number, state: object) => ({
    type: 'Ready',
    status,
    count,
    containers: [{ name: 'app', states: [{ count, ...state }] }],
  });
  expect(reportOn('shop', pods).breakdown).toEqual([
    counted('False', 6, {
      type: 'Waiting',
      reason: 'ErrImagePull',
      example: { pod: 'b', message: 'not found' },
    }),
    counted('True', 1, { type: 'Running', example: { pod: 'a' } }),
  ]);
});

it('gives a claim no owner that could take it away, and removes one that it had', async () => {
  const claim = { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data' } };
  const kind = {
    group: '',
    version: 'v1',
    kind: claim.kind,
    plural: 'persistentvolumeclaims',
    namespaced: true,
  };
  const shop = await anApplication({ regions: ['east'], extra: [claim] });
  const owners = () => shop.shared('east', kind, 'data').metadata.ownerReferences;
  expect(owners()).toBeUndefined();

  const ownerReferences = shop.shared('east').metadata.ownerReferences;
  shop
    .member('east')
    .store.merge(refTo(kind, shop.shared('east', kind, 'data')), { metadata: { ownerReferences } });
  await apply(shop, { image: 'v2' });
  expect(owners()).toBeUndefined();
});
