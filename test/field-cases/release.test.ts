import { shipperKinds } from '../../shared/api/shipper/kinds.ts';
import { KubeError } from '../../shared/kube/errors.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { refTo } from '../../shared/kube/object.ts';
import { refuseCreates } from '../simulation/refusals.ts';
import {
  aFleet,
  anApplication,
  anUpdate,
  apply,
  conditionOf,
  everywhere,
  isComplete,
  stepTo,
  wait,
} from '../simulation/release/scenario.ts';
import { namespace } from '../simulation/release/shop.ts';
import { EDITS } from '../simulation/release/troubles.ts';

describe('a Release asks for more clusters than exist', () => {
  it('says so in a condition and an Event, and goes on once there are enough', async () => {
    const shop = await anApplication();
    await apply(shop, { image: 'v2', regions: [{ name: 'east', replicas: 2 }, 'west'] });

    const reason = 'NotEnoughClustersInRegion';
    const message = 'region "east" needs 2 clusters, and has 1 that can be scheduled';
    expect(conditionOf(shop.newest, 'Scheduled')).toMatchObject({ status: 'False', reason, message });
    expect(conditionOf(shop.application, 'RollingOut').message).toContain(message);
    expect(shop.events.filter((event) => event.startsWith(reason))).toEqual([`${reason}: ${message}`]);
    expect(shop.fleet).toEqual(everywhere('v1 4/4'));

    shop.addCluster('east-2', { region: 'east' });
    await wait(shop);
    expect(shop.fleet).toEqual({ ...everywhere('v2 4/4'), 'east-2': 'v2 4/4' });
  });
});

const inEast = { regions: ['east'] };

async function halfway(annotations = {}) {
  const shop = await anUpdate(annotations, inEast);
  shop.addTemplate();
  await stepTo(shop, 1);
  expect(shop.in('east')).toBe('v1 2/2, v2 2/2');
  return shop;
}

describe('trouble with the spec or with what comes next', () => {
  const judged = { 'towpath.dev/advance': 'half: {analysis: {templates: [{templateName: healthy}]}}' };

  it.each(Object.entries(EDITS))('does not hold up an abort: %s', async (_, edit) => {
    const shop = await halfway();
    edit(shop);
    shop.abort();
    await wait(shop, 20);
    expect(shop.in('east')).toBe('v1 4/4');
  });

  it.each(Object.entries(EDITS))('does not hold up a failed analysis: %s', async (_, edit) => {
    const shop = await halfway(judged);
    edit(shop);
    await wait(shop, 2);
    shop.judge('Failed');
    await wait(shop, 20);
    expect(shop.in('east')).toBe('v1 4/4');
  });

  it.each([403, 503, 0])('does not keep a replaced Release in traffic: a create gets %i', async (status) => {
    const shop = await halfway();
    refuseCreates(shop.world, status, 'Deployment');
    await apply(shop, { image: 'v3', strategy: 'allIn' });
    await wait(shop, 60);
    expect(shop.in('east')).toBe('v1 4/4');
    shop.world.admission = undefined;
    await wait(shop, 150);
    expect(shop.in('east')).toBe('v3 4/4');
  });

  it('does not keep one in traffic while the next never starts', async () => {
    const shop = await apply(await halfway(), { image: 'broken', strategy: 'allIn' });
    expect(shop.in('east')).toBe('broken 0/4, v1 4/4');
  });

  it("does not hold up a step back while the contender's targets cannot be written", async () => {
    const shop = await halfway();
    shop.world.admission = ({ kind, name }) => {
      if (kind === shipperKinds.capacityTarget && name === shop.newest.metadata.name)
        throw new KubeError(503, 'down');
    };
    await stepTo(shop, 0);
    expect(shop.in('east')).toBe('v1 4/4, v2 0/2');
  });
});

it('a Deployment that a webhook caps is reported as it was stored, and the incumbent keeps its pods', async () => {
  const shop = await anUpdate({}, inEast);
  const { store } = shop.member('east');
  const update = store.update.bind(store);
  store.update = (kind, object) => {
    if (kind === kinds.deployment && object.metadata.name === shop.newest.metadata.name)
      object.spec.replicas = 1;
    return update(kind, object);
  };
  await stepTo(shop, 2);
  expect(conditionOf(shop.application, 'RollingOut').message).toContain('was stored as 1, not the 4');
  expect(shop.in('east')).toBe('v1 4/4, v2 0/1');
});

it('an incumbent that is deleted keeps serving, and the pause holds', async () => {
  const shop = await anUpdate({}, inEast);
  shop.world.store.delete(refTo(shipperKinds.release, shop.releases[0]));
  await wait(shop, 60);
  expect([shop.in('east'), isComplete(shop.newest)]).toEqual(['v1 4/4, v2 0/1', false]);
  await stepTo(shop, 2);
  expect(shop.in('east')).toBe('v2 4/4');
});

describe('an Application with a long name', () => {
  async function named(length: number) {
    const [shop, { spec }] = [aFleet(), (await anApplication(inEast)).application];
    const metadata = { namespace, name: 'a'.repeat(length) };
    shop.world.store.create(shipperKinds.application, { metadata, spec });
    await wait(shop);
    return shop;
  }

  it('gets a Release whose name Helm takes', async () => {
    const shop = await named(63);
    expect([shop.newest.metadata.name.length, shop.in('east')]).toEqual([53, 'v1 4/4']);
  });

  it('is refused past the limit of a label', async () => {
    const shop = await named(64);
    expect([shop.releases, shop.events]).toEqual([[], [expect.stringContaining('at most 63 characters')]]);
  });
});
