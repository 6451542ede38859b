import { type LocalCluster, startCluster } from '../../infra/local/cluster/index.ts';
import { type Prometheus, startPrometheus } from '../../infra/local/prometheus.ts';
import { analysis } from '../../shared/catalog/analysis.ts';
import { send } from '../../shared/http/client.ts';
import { groupOf, rbacFor } from '../../shared/install/rbac.ts';
import type { Kube } from '../../shared/kube/api.ts';
import { connect } from '../../shared/kube/connect.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { serve } from '../support/http-server.ts';
import { answering, measured, portsFor, type World } from '../support/providers.ts';
import { until } from '../support/until.ts';

const METRICS = 'errors{version="stable"} 0.0000001\nerrors{version="a&b+c"} 0.25\n';
const portOf = (url: string) => Number(new URL(url).port);

let target: Awaited<ReturnType<typeof serve>>;
let prometheus: Prometheus;

const query = (config: object, successCondition?: string, world?: World) =>
  measured({ successCondition, provider: { prometheus: { address: prometheus.url, ...config } } }, world, {
    now: new Date(),
  });

beforeAll(async () => {
  target = await serve(answering(200, METRICS, { 'content-type': 'text/plain; version=0.0.4' }));
  prometheus = await startPrometheus({ targets: [portOf(target.url)] });
  await until('Prometheus has scraped', async () => (await query({ query: 'errors' })).result.length === 2);
}, 600_000);

afterAll(() => Promise.all([prometheus?.stop(), target?.stop()]));

describe('a real Prometheus', () => {
  it.each([
    ['sort(errors)', 'result[0] < 0.01', 'Successful', '[0.0000001,0.25]'],
    ['errors{version="a&b+c"}', 'result[0] < 0.01', 'Failed', '[0.25]'],
    ['scalar(max(errors))', 'result == 0.25', 'Successful', '0.25'],
    ['vector(1) / 0', 'isInf(result[0])', 'Successful', '[+Inf]'],
    ['absent_metric', 'result[0] < 0.01', 'Error', '[]'],
    ['absent_metric', 'len(result) == 0 || result[0] < 0.01', 'Successful', '[]'],
    ['vector(0) / 0', 'result[0] < 0.01', 'Failed', '[NaN]'],
    ['vector(0) / 0', 'isNaN(result[0]) || result[0] < 0.01', 'Successful', '[NaN]'],
  ])('answers %s, and %s is %s', async (text, condition, phase, value) => {
    expect(await query({ query: text }, condition)).toMatchObject({ phase, value });
  });

  it('answers a range query with a flat list', async () => {
    const rangeQuery = { start: 'now() - duration("2m")', end: 'now()', step: '1m' };
    expect(await query({ query: 'vector(3)', rangeQuery }, 'all(result, # == 3)')).toMatchObject({
      phase: 'Successful',
      value: '[3,3,3]',
    });
  });

  it.each([
    [{ query: 'sum(' }, /Prometheus could not run the query: bad_data: .*parse error/],
    [{ query: '"text"' }, /Unexpected reply from Prometheus, at \$.data.resultType/],
    [
      { query: 'up', rangeQuery: { start: '5', end: 'now()', step: '1m' } },
      /rangeQuery.start must give a time/,
    ],
  ])('is an error for %j', (config, message) => expect(query(config)).rejects.toThrow(message));
});

describe("the service proxy, with the analysis function's rights", () => {
  const namespace = 'default';
  let cluster: LocalCluster;
  let kube: Kube;
  let world: World;
  let app: Awaited<ReturnType<typeof serve>>;
  const viaProxy = (path: string, request = {}) =>
    send({ url: `http://metrics.default.svc${path}`, ...request }, portsFor(world));

  beforeAll(async () => {
    cluster = await startCluster();
    for (const { kind, object } of rbacFor([analysis])) await cluster.kube.create(kind, object);
    const labels = { app: 'metrics' };
    const metadata = { name: 'metrics', namespace, labels };
    await cluster.kube.create(kinds.pod, {
      metadata,
      spec: { containers: [{ name: 'main', image: 'prom' }] },
    });
    const ports = [80, 9090, 9091].map((port) => ({ name: `p${port}`, port }));
    await cluster.kube.create(kinds.service, { metadata, spec: { selector: labels, ports } });
    app = await serve(({ url }, response) => {
      if (url === '/old') return response.writeHead(302, { location: '/new?a=1' }).end();
      return url === '/private' ? response.writeHead(401).end('sign in') : {};
    });
    cluster.servePods({ namespace, labels, port: 80, to: portOf(app.url) });
    cluster.servePods({ namespace, labels, port: 9090, to: prometheus.port });

    const group = groupOf(analysis.name);
    kube = await connect({ signIn: 'kubeconfig', path: await cluster.kubeconfigFor(group, [group]) });
    world = { kube, settings: { outbound: { allow: ['*.svc.cluster.local'] } } };
    await until('the Service has a ready pod', () => viaProxy('/'));
  }, 600_000);

  beforeEach(() => void app.requests.splice(0));

  afterAll(async () => {
    kube?.close();
    await Promise.all([cluster?.stop(), app?.stop()]);
  });

  it.each(['metrics.default.svc.cluster.local', 'metrics.default'])(
    'reaches Prometheus at %s',
    async (host) => {
      const config = { address: `http://${host}:9090`, query: 'errors{version="a&b+c"}' };
      expect(await query(config, 'result[0] == 0.25', world)).toMatchObject({ phase: 'Successful' });
      await expect(query({ ...config, query: 'sum(' }, '', world)).rejects.toThrow(
        /^Prometheus could not run/,
      );
    },
  );

  it('passes on the method, path, query, headers and body', async () => {
    await viaProxy('/a%20b?q=x%26y', { method: 'PUT', headers: { 'X-Scope-OrgID': 'shop' }, body: 'text' });
    expect(app.requests).toMatchObject([
      { method: 'PUT', url: '/a%20b?q=x%26y', headers: { 'x-scope-orgid': 'shop' }, body: 'text' },
    ]);
  });

  it("follows a redirect within the Service, and gives the Service's own refusal as a reply", async () => {
    await viaProxy('/old');
    expect((await viaProxy('/private')).status).toBe(401);
    expect(app.requests.map(({ url }) => url)).toEqual(['/old', '/new?a=1', '/private']);
  });

  it('keeps every path under the Service', async () => {
    await viaProxy('/../%2e%2e/x');
    for (const path of ['/..%2fx', '/a%2F%2E%2e%2Fx', '/%252e%252e/x', '/..%5cx']) {
      await expect(viaProxy(path)).rejects.toThrow('the path has an escaped ".." segment');
    }
    expect(app.requests.map(({ url }) => url)).toEqual(['/x']);
  });

  it.each(['Authorization', 'Impersonate-User', 'X-Remote-User'])('refuses to send %s', async (name) => {
    await expect(viaProxy('/', { headers: { [name]: 'someone' } })).rejects.toThrow(
      `the ${name.toLowerCase()} header is not passed on by the service proxy`,
    );
    expect(app.requests).toEqual([]);
  });

  it.each([
    ['absent.default.svc:9090', 'Service default/absent, port 9090', 'not found'],
    ['metrics.default.svc:1234', 'Service default/metrics, port 1234', 'no service port 1234'],
    ['metrics.default.svc:9091', 'Service default/metrics, port 9091', 'error trying to reach service'],
  ])('says which path was tried for %s, and what to change', (host, tried, cause) =>
    expect(query({ address: `http://${host}`, query: 'up' }, '', world)).rejects.toThrow(
      new RegExp(`service proxy \\(${tried}\\) failed: .*${cause}.*drops Authorization.*outbound.overrides`),
    ),
  );

  it('is not used for an address with an override', async () => {
    const overrides = { 'http://metrics.default:9091': prometheus.url };
    const config = { address: 'http://metrics.default.svc.cluster.local:9091', query: 'max(errors)' };
    expect(await query(config, '', { kube, settings: { outbound: { overrides } } })).toMatchObject({
      result: [0.25],
    });
  });
});
