import { measured, useServers } from '../../../test/support/providers.ts';

const serve = useServers();
const query =
  'query q($duration: Duration!) { apdex: readMetricsValues(duration: $duration) { values { value } } }';

async function skywalking(reply: object) {
  const { url, requests } = await serve(() => reply);
  const provider = { skywalking: { address: url, query, interval: '3m' } };
  const successCondition = 'all(result.apdex.values, {asFloat(.value) >= 9900})';
  return { ...(await measured({ successCondition, provider })), requests };
}

it('sends the window as a variable, and gives the data object', async () => {
  const { requests, ...reading } = await skywalking({ data: { apdex: { values: [{ value: 9950 }] } } });
  expect(reading).toMatchObject({ phase: 'Successful', value: '{"apdex":{"values":[{"value":9950}]}}' });
  expect(requests[0].url).toBe('/graphql');
  expect(JSON.parse(requests[0].body)).toEqual({
    query,
    variables: { duration: { start: '2026-03-01 1157', end: '2026-03-01 1200', step: 'MINUTE' } },
  });
});

it.each([
  [{ data: { apdex: { type: 'UNKNOWN', results: [], error: 'bad expression' } } }, 'bad expression'],
  [{ data: null }, 'returned no data'],
  [{ data: { apdex: null }, errors: [{ message: 'no such metric' }] }, 'no such metric'],
])('is an error for %j', (reply, message) => expect(skywalking(reply)).rejects.toThrow(message));
