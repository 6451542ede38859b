import { aHeaderRoute, RouterBench } from '../../../../test/support/router-bench.ts';
import { istioKinds } from './objects.ts';

const { virtualService } = istioKinds;
const stable = { destination: { host: 'stable' }, weight: 100 };
const canary = { destination: { host: 'canary' }, headers: { request: { set: { tier: 'new' } } }, weight: 0 };
const weighted = (name: string, more: object = {}) => ({ name, route: [stable, canary], ...more });
const testers = aHeaderRoute('testers');
const headers = { 'x-test': { exact: 'yes' } };
const mirrorOf = (...match: object[]) => ({ name: 'reads', mirror: { name: 'reads', match } });

function bench(http: any[], step: any = {}) {
  const routes = http.flatMap(({ name, route }) => (route?.length === 2 ? [name] : []));
  return new RouterBench({
    trafficRouting: {
      istio: { virtualService: { name: 'web', routes } },
      managedRoutes: [{ name: 'testers' }, { name: 'reads' }],
    },
    steps: [{ setHeaderRoute: step.header, setMirrorRoute: step.mirror }],
  }).with(virtualService, { http });
}

/** The HTTP routes while the step's is in force. Afterwards they must be as they were. */
function during(step: any, ...http: object[]): any[] {
  const mesh = bench(http, step);
  mesh.set(0, { routes: [step] });
  const routes = mesh.get(virtualService).spec.http;
  mesh.set(0);
  expect(mesh.get(virtualService).spec.http).toEqual(http);
  return routes;
}

const settings = { rewrite: { uri: '/' }, timeout: '3s', retries: { attempts: 2 } };
const api = weighted('api', { match: [{ uri: { prefix: '/api/' }, port: 80 }], ...settings });

it('makes a header route of the weighted one, with only its match and destination changed', () => {
  expect(during(testers, api)).toEqual([
    {
      name: 'testers',
      match: [{ uri: { prefix: '/api/' }, port: 80, headers }],
      route: [{ ...canary, weight: 100 }],
      ...settings,
    },
    api,
  ]);
});

it('makes a mirror route likewise', () => {
  expect(during(mirrorOf({ method: { exact: 'GET' } }), api)[0]).toEqual({
    ...api,
    name: 'reads',
    match: [{ uri: { prefix: '/api/' }, port: 80, method: { exact: 'GET' } }],
    mirror: { host: 'canary' },
    mirrorPercentage: { value: 100 },
  });
});

it("narrows each weighted route in its place, and takes nothing from the user's other routes", () => {
  const admin = { name: 'admin', match: [{ uri: { prefix: '/admin' } }], route: [stable] };
  const names = during(testers, api, admin, weighted('rest')).map(({ name }) => name);
  expect(names).toEqual(['testers', 'api', 'admin', 'testers', 'rest']);
});

it('writes no route that an earlier one would leave unused', () => {
  const names = during(
    mirrorOf({ path: { prefix: '/api/v2' } }),
    weighted('api', { match: [{ uri: { prefix: '/api' } }] }),
    weighted('rest'),
  ).map(({ name }) => name);
  expect(names).toEqual(['reads', 'api', 'rest']);
});

it("pairs each of the route's matches with each of the step's", () => {
  const [one, two] = [{ uri: { exact: '/a' } }, { uri: { exact: '/b' } }];
  const [get, put] = [{ method: { exact: 'GET' } }, { method: { exact: 'PUT' } }];
  expect(during(mirrorOf(get, put), weighted('web', { match: [one, two] }))[0].match).toEqual([
    { ...one, ...get },
    { ...one, ...put },
    { ...two, ...get },
    { ...two, ...put },
  ]);
});

it.each([
  [{ prefix: '/api' }, { prefix: '/api/v2' }, { prefix: '/api/v2' }],
  [{ prefix: '/api/v2' }, { prefix: '/api' }, { prefix: '/api/v2' }],
  [{ prefix: '/api' }, { exact: '/api/cart' }, { exact: '/api/cart' }],
  [{ exact: '/api' }, { prefix: '/api' }, { exact: '/api' }],
  [{ prefix: '/api' }, { exact: '/api' }, { exact: '/api' }],
  [{ prefix: '/' }, { regex: '.*[.]png' }, { regex: '.*[.]png' }],
  [{ regex: '/v[12]/.*' }, { prefix: '/' }, { regex: '/v[12]/.*' }],
])('narrows the path %j by %j to %j', (uri, path, expected) => {
  expect(during(mirrorOf({ path }), weighted('web', { match: [{ uri }] }))[0].match).toEqual([
    { uri: expected },
  ]);
});

it('tests a header once, whatever its case', () => {
  const route = weighted('web', {
    match: [{ headers: { 'x-test': { prefix: 'y' }, tenant: { exact: 'a' } } }],
  });
  expect(during(aHeaderRoute('testers', { exact: 'yes' }, 'X-Test'), route)[0].match).toEqual([
    { headers: { ...headers, tenant: { exact: 'a' } } },
  ]);
});

it('rewrites a request to the same path, though its match is now longer', () => {
  const step = mirrorOf(
    { path: { prefix: '/api/v2' } },
    { path: { exact: '/api/cart' } },
    { path: { prefix: '/x' } },
  );
  expect(during(step, api).map(({ match, rewrite }) => [match[0].uri, rewrite.uri])).toEqual([
    [{ prefix: '/api/v2' }, '/v2'],
    [{ exact: '/api/cart' }, '/cart'],
    [{ prefix: '/api/' }, '/'],
  ]);
});

it("keeps the user's own mirror beside ours", () => {
  const audited = weighted('web', { mirror: { host: 'audit' }, mirrorPercentage: { value: 5 } });
  expect(during(mirrorOf({ method: { exact: 'GET' } }), audited)[0]).toEqual({
    ...weighted('reads', { match: [{ method: { exact: 'GET' } }] }),
    mirrors: [
      { destination: { host: 'audit' }, percentage: { value: 5 } },
      { destination: { host: 'canary' }, percentage: { value: 100 } },
    ],
  });
  expect(during(testers, audited)[0].mirror).toEqual({ host: 'audit' });
});

it.each([
  ['matches no request', api, { prefix: '/cart' }],
  ['cannot be combined', api, { regex: '/api/.*[.]png' }],
  ['cannot be combined', weighted('web', { rewrite: { uri: '/v2/' } }), { regex: '.*[.]png' }],
])('refuses a step that %s, and never writes it wider', (problem, route, path) => {
  const step = mirrorOf({ path });
  const mesh = bench([route], step);
  expect(mesh.problem()).toContain(`istio: route reads ${problem}`);
  expect(mesh.writes(0, { routes: [step] })).toEqual([]);
});
