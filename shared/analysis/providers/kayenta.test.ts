import { measured, queryOf, useServers } from '../../../test/support/providers.ts';

const serve = useServers();
const accounts = {
  application: 'a&b',
  metricsAccountName: 'm',
  configurationAccountName: 'c',
  storageAccountName: 's',
};
const scope = (name: string) => ({ scope: name, region: 'eu', step: 60 });
const inProgress = { phase: 'Running', metadata: { canaryExecutionId: '01H' } };
const scored = (score: number) => ({ complete: true, result: { judgeResult: { score: { score } } } });

async function kayenta({ config = {}, request = {}, execution = {} }) {
  const { url, requests } = await serve(({ method, url: path }) => {
    if (path === '/canary/01H') return execution;
    return method === 'POST'
      ? { canaryExecutionId: '01H' }
      : [
          { id: 'x', name: 'other' },
          { id: 'cfg-1', name: 'mine' },
        ];
  });
  const base = {
    ...accounts,
    address: url,
    canaryConfigName: 'mine',
    threshold: { pass: 90, marginal: 75 },
    scopes: [{ name: 'default', controlScope: scope('stable'), experimentScope: scope('canary') }],
  };
  return {
    ...(await measured({ interval: '10m', provider: { kayenta: { ...base, ...config } } }, {}, request)),
    requests,
  };
}

it('starts a canary over the last interval, and asks to be resumed', async () => {
  const { requests, ...reading } = await kayenta({});
  expect(reading).toEqual({
    kind: 'pending',
    resumeAt: new Date('2026-03-01T12:00:15Z'),
    metadata: inProgress.metadata,
  });
  expect(requests.map(queryOf)).toEqual([{ application: 'a&b', configurationAccountName: 'c' }, accounts]);
  expect(requests[1].url).toMatch(/^\/canary\/cfg-1\?/);
  const span = {
    location: 'eu',
    step: 60,
    start: '2026-03-01T11:50:00.000Z',
    end: '2026-03-01T12:00:00.000Z',
  };
  expect(JSON.parse(requests[1].body)).toEqual({
    scopes: {
      default: { controlScope: { ...span, scope: 'stable' }, experimentScope: { ...span, scope: 'canary' } },
    },
    thresholds: { pass: 90, marginal: 75 },
  });
});

it('looks back to the start of the run', async () => {
  const startedAt = '2026-03-01T09:00:00Z';
  const { requests } = await kayenta({ config: { lookback: true }, request: { run: { startedAt } } });
  expect(JSON.parse(requests[1].body).scopes.default.controlScope.start).toBe(startedAt);
});

it.each([
  [{ complete: false }, { kind: 'pending' }],
  [scored(90), { phase: 'Successful', value: '90' }],
  [scored(89.9), { phase: 'Inconclusive', value: '89' }],
  [scored(74), { phase: 'Failed', value: '74' }],
])('resumes without starting another: %j', async (execution, expected) => {
  const reading = await kayenta({ request: { inProgress }, execution });
  expect(reading).toMatchObject({
    ...expected,
    metadata: inProgress.metadata,
    requests: [{ method: 'GET' }],
  });
});

it('is an error when the config is unknown, or the canary ends with no score', async () => {
  await expect(kayenta({ config: { canaryConfigName: 'gone' } })).rejects.toThrow(
    'no canary config named gone',
  );
  await expect(
    kayenta({ request: { inProgress }, execution: { complete: true, status: 'terminal' } }),
  ).rejects.toThrow('finished with no score: terminal');
});
