import { anApplication, apply, conditionOf, everywhere, wait } from '../simulation/release/scenario.ts';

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
