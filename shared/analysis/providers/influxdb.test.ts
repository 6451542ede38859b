import { answering, measured, queryOf, useServers } from '../../../test/support/providers.ts';

const serve = useServers();
const query = 'from(bucket: "app")\n  |> range(start: -5m)';

const table = (type: string, ...values: string[]) =>
  [
    `#datatype,string,long,${type}`,
    '#default,_result,,',
    ',result,table,_value',
    ...values.map((value) => `,,0,${value}`),
    '',
    '',
  ].join('\r\n');

async function influxdb(status: number, body: string) {
  const { url, requests } = await serve(answering(status, body));
  const secrets = { 'argo-rollouts/influxdb': { address: url, authToken: 'TOKEN', org: 'R&D' } };
  return { ...(await measured({ provider: { influxdb: { query } } }, { secrets })), requests };
}

it('gives the typed value of each record of each table', async () => {
  const csv =
    table('double', '0.5', '+Inf', '') +
    table('long', '7') +
    table('string', '"a,""b"""') +
    table('boolean', 'true');
  const { requests, ...reading } = await influxdb(200, csv);
  expect(reading).toMatchObject({
    result: [0.5, Infinity, null, 7n, 'a,"b"', true],
    value: '[0.5 +Inf <nil> 7 a,"b" true]',
  });
  expect(queryOf(requests[0])).toEqual({ org: 'R&D' });
  expect(requests[0].headers.authorization).toBe('Token TOKEN');
  expect(JSON.parse(requests[0].body)).toMatchObject({ type: 'flux', query });
});

it.each([
  [200, '\r\n', 'returned no data'],
  [
    200,
    `${table('double', '1')}#datatype,string,long\r\n,error,reference\r\n,out of memory,576`,
    'out of memory',
  ],
  [200, '<html>', 'not annotated CSV'],
  [400, '{"code":"invalid","message":"compilation failed"}', 'compilation failed'],
])('is an error in case %#', (status, body, message) =>
  expect(influxdb(status, body)).rejects.toThrow(message),
);
