import { answering, measured, queryOf, useServers } from '../../../test/support/providers.ts';

const serve = useServers();
const query = 'target=sumSeries(\r\n  app.{a,b}.*.count\r\n)&from=-5min&format=png\r\n';

async function graphite(answer: Parameters<typeof serve>[0]) {
  const { url, requests } = await serve(answer);
  const provider = { graphite: { address: `${url}/graphite`, query } };
  return { ...(await measured({ successCondition: 'all(result, # < 3)', provider })), requests };
}

it("gives a series' points that are not null", async () => {
  const series = [
    {
      datapoints: [
        [0, 1],
        [null, 2],
        ['2.5', 3],
      ],
    },
    { datapoints: [[null, 1]] },
  ];
  const { requests, ...reading } = await graphite(() => series);
  expect(reading).toMatchObject({ phase: 'Successful', result: [0, 2.5], value: '[0.000000,2.500000]' });
  expect(requests[0].url).toMatch(/^\/graphite\/render\?/);
  expect(queryOf(requests[0])).toEqual({
    target: 'sumSeries(app.{a,b}.*.count)',
    from: '-5min',
    format: 'json',
  });
});

it('judges every series', async () => {
  expect(await graphite(() => [{ datapoints: [[0, 1]] }, { datapoints: [[9, 1]] }])).toMatchObject({
    phase: 'Failed',
    value: '[0.000000],[9.000000]',
  });
});

it('does not pass a series of nothing but nulls', async () => {
  expect(await graphite(() => [{ datapoints: [[null, 1]] }])).toMatchObject({
    value: '[]',
    phase: 'Inconclusive',
  });
});

it.each([
  [() => [], 'returned no data'],
  [answering(400, 'Invalid parameters'), 'Graphite answered 400: Invalid parameters'],
])('is an error in case %#', (answer, message) => expect(graphite(answer)).rejects.toThrow(message));
