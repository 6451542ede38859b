import { kinds } from '../../../shared/kube/kinds.ts';
import { refTo } from '../../../shared/kube/object.ts';
import { anUpdate, conditionOf, stepTo, wait } from '../../../test/simulation/release/scenario.ts';

const SETTLE = 'towpath.dev/settle-seconds';
const inEast = { regions: ['east'] };

async function halfway() {
  const shop = await anUpdate({}, inEast);
  await stepTo(shop, 1);
  shop.annotate({ [SETTLE]: '60' });
  return shop;
}

describe('with a settle time of a minute', () => {
  it('new pods are known before old ones lose traffic, and those are forgotten before they go', async () => {
    const shop = await anUpdate({ [SETTLE]: '60' }, inEast);
    shop.stepTo(1);
    const seen: string[] = [];
    for (const seconds of [55, 60, 20]) {
      await wait(shop, seconds);
      seen.push(shop.in('east'));
    }
    expect(seen).toEqual(['v1 4/4, v2 2/2', 'v1 2/4, v2 2/2', 'v1 2/2, v2 2/2']);
  });

  it('an abort moves traffic at once and removes pods a minute later, and then nothing is noted', async () => {
    const shop = await halfway();
    shop.abort();
    await wait(shop, 5);
    expect(shop.in('east')).toBe('v1 4/4, v2 0/2');
    await wait(shop, 50);
    expect(shop.in('east')).toBe('v1 4/4, v2 0/2');
    await wait(shop, 15);
    expect(shop.in('east')).toBe('v1 4/4');
    expect(shop.application.metadata.annotations).not.toHaveProperty(['towpath.dev/seen-since']);
  });

  it('a step back moves traffic at once', async () => {
    const shop = await halfway();
    shop.stepTo(0);
    await wait(shop, 5);
    expect(shop.in('east')).toBe('v1 4/4, v2 0/2');
  });
});

it('a settle time that is no number holds the next step', async () => {
  const shop = await anUpdate({}, inEast);
  shop.annotate({ [SETTLE]: 'soon' });
  await stepTo(shop, 1);
  expect(conditionOf(shop.newest, 'StrategyExecuted').message).toContain('must be a number of seconds');
  expect(shop.in('east')).toBe('v1 4/4, v2 0/1');
});

it('a Service that no longer selects by the traffic label is put right', async () => {
  const shop = await anUpdate({}, inEast);
  const service = refTo(kinds.service, shop.shared('east', kinds.service, 'shop'));
  shop.member('east').store.merge(service, { spec: { selector: { 'shipper-traffic-status': null } } });
  expect(shop.in('east')).toBe('v1 4/4, v2 1/1');
  await wait(shop);
  expect(shop.in('east')).toBe('v1 4/4, v2 0/1');
});

it('pods that Shipper labelled are kept when their Deployment shrinks', async () => {
  const shop = await anUpdate({}, inEast);
  const { store } = shop.member('east');
  for (const pod of shop.pods('east'))
    store.merge(refTo(kinds.pod, pod), { metadata: { annotations: null } });
  await stepTo(shop, 1);
  expect(shop.pods('east').map(({ metadata }) => Object.values(metadata.annotations))).toEqual(
    Array(4).fill(['1']),
  );
});
