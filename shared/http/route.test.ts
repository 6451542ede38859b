import { portsFor } from '../../test/support/providers.ts';
import type { Outbound } from './outbound.ts';
import { routeTo } from './route.ts';

const services = ['monitoring/prom', 'argo-rollouts/prom'];
const reads: any = {
  get: async ({ namespace, name }: any) => (services.includes(`${namespace}/${name}`) ? {} : undefined),
};

async function route(url: string, outbound: Outbound = {}) {
  const found = await routeTo(new URL(url), reads, { ...portsFor().settings, outbound });
  return found.via === 'proxy'
    ? `proxy ${found.namespace}/${found.service}`
    : `${found.via} ${found.url.href}`;
}

it.each([
  ['http://prom.monitoring.svc.cluster.local:9090', 'proxy monitoring/prom'],
  ['http://PROM.monitoring.svc.cluster.local.:9090', 'proxy monitoring/prom'],
  ['http://prom.monitoring.svc.cluster', 'proxy monitoring/prom'],
  ['https://prom.monitoring.svc', 'proxy monitoring/prom'],
  ['http://absent.monitoring.svc', 'proxy monitoring/absent'],
  ['http://prom.monitoring:9090', 'proxy monitoring/prom'],
  ['http://prom:9090', 'proxy argo-rollouts/prom'],
  ['https://metrics.test', 'network https://metrics.test/'],
  ['https://prom.monitoring.test', 'network https://prom.monitoring.test/'],
  ['http://localhost:9090', 'network http://localhost:9090/'],
])('%s goes by %s', async (url, expected) => {
  expect(await route(url)).toBe(expected);
});

it("says what to do about one pod's address", async () => {
  await expect(route('http://prom-0.prom.monitoring.svc:9090')).rejects.toThrow(
    /names one pod.*outbound.overrides/,
  );
});

describe('an override', () => {
  const overrides = { 'http://prom.monitoring:9090': 'https://metrics.test/team/' };

  it.each(['prom.monitoring', 'prom.monitoring.svc', 'prom.monitoring.svc.cluster.local'])(
    'catches %s, keeps the path and query, and needs no place on the allow-list',
    async (host) => {
      expect(await route(`http://${host}:9090/api?q=a%26b`, { overrides, allow: [] })).toBe(
        'override https://metrics.test/team/api?q=a%26b',
      );
    },
  );

  it('leaves another port alone', async () => {
    expect(await route('http://prom.monitoring:9091', { overrides })).toBe('proxy monitoring/prom');
  });

  it('keeps a path under its prefix', async () => {
    expect(await route('http://prom.monitoring:9090/../x', { overrides })).toBe(
      'override https://metrics.test/team/x',
    );
    await expect(route('http://prom.monitoring:9090/..%2fx', { overrides })).rejects.toThrow('escaped ".."');
  });
});

describe('the allow-list', () => {
  const allow = ['Metrics.test', '*.corp.test:443', '*.monitoring.svc.cluster.local'];

  it.each(['http://metrics.test:8080', 'https://a.b.corp.test', 'http://prom.monitoring:9090'])(
    'lets %s through',
    (url) => expect(route(url, { allow })).resolves.toBeDefined(),
  );

  it.each([
    'https://metrics.test.other.test',
    'https://metrics.test@other.test',
    'https://notcorp.test',
    'https://corp.test',
    'http://a.corp.test',
    'http://prom:9090',
  ])('refuses %s', (url) =>
    expect(route(url, { allow })).rejects.toThrow("not on the operator's allow-list"),
  );
});
