import { answering, measured, queryOf, useServers } from '../../../test/support/providers.ts';

const serve = useServers();
const keys = { 'api-key': 'API-KEY', 'app-key': 'APP-KEY' };
const query = 'sum:errors{service:a&b}';
const v2 = { apiVersion: 'v2', query };
const columns = (...all: object[]) => ({ data: { type: 'scalar_response', attributes: { columns: all } } });

async function datadog(
  answer: Parameters<typeof serve>[0],
  config: object,
  successCondition = 'default(result, 0) < 1',
) {
  const { url, requests } = await serve(answer);
  const secrets = { 'argo-rollouts/datadog': { ...keys, address: url } };
  return { ...(await measured({ successCondition, provider: { datadog: config } }, { secrets })), requests };
}

it('v1 gives the last point', async () => {
  const series = [
    {
      pointlist: [
        [1, 5],
        [2, 2e-7],
      ],
    },
    { pointlist: [[2, null]] },
  ];
  const { requests, ...reading } = await datadog(() => ({ status: 'ok', series }), { query });
  expect(reading).toMatchObject({ phase: 'Successful', result: 2e-7, value: '0.0000002' });
  expect(queryOf(requests[0])).toEqual({ query, from: '1772366100', to: '1772366400' });
  expect(requests[0].headers).toMatchObject({ 'dd-api-key': 'API-KEY', 'dd-application-key': 'APP-KEY' });
});

it('v2 gives one number for a query with no groups', async () => {
  const reply = columns({ type: 'number', values: [3] });
  const config = {
    apiVersion: 'v2',
    interval: '1m',
    queries: { a: query },
    formula: 'a * 2',
    aggregator: 'sum',
  };
  const { requests, ...reading } = await datadog(() => reply, config);
  expect(reading).toMatchObject({ phase: 'Failed', value: '3' });
  expect(requests[0].url).toBe('/api/v2/query/scalar');
  expect(JSON.parse(requests[0].body).data).toEqual({
    type: 'scalar_request',
    attributes: {
      from: 1772366340000,
      to: 1772366400000,
      queries: [{ data_source: 'metrics', name: 'a', query, aggregator: 'sum' }],
      formulas: [{ formula: 'a * 2' }],
    },
  });
});

it.each([
  [[[0.9, null]], '0.9'],
  [[[0], [0.9]], '[0,0.9]'],
])('v1 judges the last real point of every series in %j', async (all, value) => {
  const series = all.map((values) => ({ pointlist: values.map((each, time) => [time, each]) }));
  const reading = await datadog(() => ({ series }), { query }, 'default(result, 0) < 0.05');
  expect(reading).toMatchObject({ phase: 'Failed', value });
});

it.each([
  ['max(result) < 0.05', 'Failed'],
  ['mean(result) < 0.5', 'Successful'],
  ['default(result, 0) < 0.05', 'Failed'],
  ['result < 1', 'Successful'],
])('v2 judges every group: %s is %s', async (condition, phase) => {
  const reply = columns(
    { type: 'group', values: [['eu'], ['ap'], ['us']] },
    { type: 'group', values: [['a'], ['b'], ['c']] },
    { type: 'number', values: [0, null, 0.9] },
  );
  expect(await datadog(() => reply, v2, condition)).toMatchObject({
    phase,
    value: '[0,0.9]',
    metadata: { groups: '[{"name":"eu,a","value":0},{"name":"us,c","value":0.9}]' },
  });
});

it.each([{ query }, v2])('gives up after requestTimeout: %j', (config) =>
  expect(datadog(() => undefined, { ...config, requestTimeout: '50ms' })).rejects.toThrow(
    'timed out after 0.05 s',
  ),
);

it.each([
  [{ query }, { status: 'ok', series: [] }],
  [{ query }, { status: 'ok', series: [{ pointlist: [[1, null]] }] }],
  [v2, columns()],
  [v2, columns({ type: 'number', values: [null] })],
])('gives nil for no data, which passes only if the condition says so: case %#', async (config, reply) => {
  expect(await datadog(() => reply, config)).toMatchObject({
    result: null,
    value: '[]',
    phase: 'Successful',
  });
  expect(await datadog(() => reply, config, 'result < 1')).toMatchObject({ phase: 'Error' });
});

it.each([
  [{ query }, () => ({ status: 'error', error: 'Error parsing query', series: [] }), 'Error parsing query'],
  [v2, () => ({ ...columns(), errors: 'unknown function' }), 'unknown function'],
  [v2, answering(403, '{"errors":["Forbidden"]}'), 'Datadog answered 403: {"errors":["Forbidden"]}'],
  [{ query }, () => ({ message: 'not Datadog' }), 'Unexpected reply from Datadog'],
  [v2, () => ({ message: 'not Datadog' }), 'Unexpected reply from Datadog'],
])('never takes an error for no data: case %#', (config, answer, message) =>
  expect(datadog(answer, config)).rejects.toThrow(message),
);

it("takes the keys and the address from one Secret, in the run's namespace only if asked", async () => {
  const [ours, theirs] = [await serve(() => ({ series: [] })), await serve(() => ({ series: [] }))];
  const secrets = {
    'argo/dd': { ...keys, address: ours.url },
    'shop/dd': { ...keys, 'api-key': 'THEIRS', address: theirs.url },
  };
  for (const namespaced of [false, true]) {
    const provider = { datadog: { query, secretRef: { name: 'dd', namespaced } } };
    await measured({ provider }, { secrets, settings: { argoNamespace: 'argo' } });
  }
  const keysSeen = [ours, theirs].map(({ requests }) => requests.map(({ headers }) => headers['dd-api-key']));
  expect(keysSeen).toEqual([['API-KEY'], ['THEIRS']]);
});

it('names a missing Secret or key', async () => {
  const metric = { provider: { datadog: { query } } };
  await expect(measured(metric)).rejects.toThrow('Secret argo-rollouts/datadog does not exist');
  await expect(
    measured(metric, { secrets: { 'argo-rollouts/datadog': { 'api-key': 'KEY' } } }),
  ).rejects.toThrow('has nothing under "app-key"');
});
