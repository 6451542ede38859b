import { anApplication, anUpdate, everywhere, wait } from '../../../test/simulation/release/scenario.ts';
import { towpath } from '../../../test/support/operator.ts';

it('promotes one step at a time, however often it is asked', async () => {
  const shop = await anUpdate();
  expect((await towpath(shop.world, 'status shop --wait')).code).toBe(5);

  expect((await towpath(shop.world, 'promote shop')).out).toContain('to step 2/3');
  expect((await towpath(shop.world, 'promote shop')).out).toContain('nothing to send');
  await wait(shop);
  expect(shop.fleet).toEqual(everywhere('v1 2/2, v2 2/2'));

  await towpath(shop.world, 'promote app/shop');
  expect((await towpath(shop.world, 'status shop --wait')).code).toBe(0);
  expect(shop.fleet).toEqual(everywhere('v2 4/4'));
});

it('shows steps, clusters and Releases within 80 columns', async () => {
  const shop = await anUpdate();
  const { out } = await towpath(shop.world, 'status shop', { columns: 80 });
  expect(out).toMatch(/Steps[^]*staging[^]*Clusters[^]*east[^]*west[^]*Releases[^]*Next: towpath promote/);
  expect(out.split('\n').filter((line) => line.length > 80)).toEqual([]);
  expect((await towpath(shop.world, 'status -o json')).json.items).toMatchObject([
    { kind: 'Application', state: 'held', step: '1/3' },
  ]);
});

it.each(['--wait', '--direct'])('returns from abort %s when every cluster is back', async (flag) => {
  const shop = await anUpdate();
  await towpath(shop.world, 'promote shop');
  await wait(shop);
  shop.world.isWatchDown = flag === '--direct';

  expect(await towpath(shop.world, `abort shop ${flag} --timeout 2m`)).toMatchObject({ code: 0 });
  expect(['east', 'west'].map((name) => shop.in(name))).toEqual(
    Array(2).fill(expect.stringMatching(/^v1 4\/4(, v2 0\/\d)?$/)),
  );
});

it('does not delete the incumbent when an abort is repeated', async () => {
  const shop = await anUpdate();
  await towpath(shop.world, 'abort shop');
  expect((await towpath(shop.world, 'abort shop')).out).toContain('nothing to send');
  await wait(shop, 30);
  expect((await towpath(shop.world, 'abort shop')).out).toContain('nothing to send');
  expect(shop.fleet).toEqual(everywhere('v1 4/4'));
});

it('undoes a finished release with a new Release of the old template', async () => {
  const shop = await anUpdate();
  await towpath(shop.world, 'promote shop --full');
  await towpath(shop.world, 'status shop --wait');
  expect((await towpath(shop.world, 'undo shop')).code).toBe(0);
  await wait(shop, 30);
  expect([shop.releases.length, shop.fleet]).toEqual([3, everywhere('v1 4/4')]);
});

it('does not undo an undo that is repeated', async () => {
  const shop = await anUpdate();
  await towpath(shop.world, 'promote shop --full');
  await towpath(shop.world, 'status shop --wait');
  await towpath(shop.world, 'undo shop');
  expect(await towpath(shop.world, 'undo shop')).toMatchObject({
    code: 0,
    out: expect.stringContaining('on its way back'),
  });
  expect(shop.application.spec.template.values.image).toBe('v1');
});

it.each([
  ['abort', 'no update is under way'],
  ['promote', 'no update is under way'],
  ['undo', 'it has no earlier Release'],
  ['pause', 'A RolloutBlock holds it'],
])('says why %s does not apply to a first Release', async (verb, reason) => {
  const { world } = await anApplication();
  expect(await towpath(world, `${verb} shop`)).toMatchObject({
    code: 3,
    err: expect.stringContaining(reason),
  });
});

it('explains a Release that waits for a command', async () => {
  const { world } = await anUpdate();
  const { waitingFor, writes, next } = (await towpath(world, 'explain shop -o json')).json;
  expect(waitingFor).toMatch(/^spec.targetStep of shop-.* to be raised from 0/);
  expect([writes, next[0]]).toEqual([[], expect.stringContaining('towpath promote')]);
});
