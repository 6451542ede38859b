import { measured, queryOf, useServers } from '../../../test/support/providers.ts';

const serve = useServers();
const NOW = 1772366400;
const query = 'ts("errors", app="a&b")';

async function wavefront(reply: object, address = 'shop.wavefront.test') {
  const { url, requests } = await serve(() => reply);
  const world = {
    secrets: { 'argo-rollouts/wavefront-api-tokens': { 'shop.wavefront.test': 'TOKEN' } },
    settings: { outbound: { overrides: { [`https://${address}`]: url } } },
  };
  return { ...(await measured({ provider: { wavefront: { address, query } } }, world)), requests };
}

it('gives the point nearest to now', async () => {
  const data = [
    [NOW - 60, 9],
    [NOW - 2, 0.126],
    [NOW + 30, 9],
  ];
  const { requests, ...reading } = await wavefront({ timeseries: [{ data }] });
  expect(reading).toMatchObject({
    result: 0.126,
    value: '0.13',
    metadata: { timestamps: `${NOW - 2}`, drift: '-2' },
  });
  expect(queryOf(requests[0])).toEqual({
    q: query,
    s: `${NOW}000`,
    e: `${NOW}000`,
    g: 's',
    p: '1',
    i: 'true',
  });
  expect(requests[0].headers.authorization).toBe('Bearer TOKEN');
});

it('gives a list for several series', async () => {
  const timeseries = [{ data: [[NOW, 1]] }, { data: [[NOW, 2]] }];
  expect(await wavefront({ timeseries })).toMatchObject({ result: [1, 2], value: '[1.00,2.00]' });
});

it.each([
  [{}, 'returned no data'],
  [{ timeseries: [{ data: [] }] }, 'returned no data'],
  [{ warnings: 'No metrics matching' }, 'No metrics matching'],
  [{ errorType: 'QuerySyntaxError', errorMessage: 'Query syntax error' }, 'Query syntax error'],
])('is an error for %j', (reply, message) => expect(wavefront(reply)).rejects.toThrow(message));

it('has no token for a host that the Secret does not name', () =>
  expect(wavefront({}, 'other.test')).rejects.toThrow('has nothing under "other.test"'));
