import { aHeaderRoute, RouterBench } from '../../../test/support/router-bench.ts';
import { apisixRouteKind as kind } from './apisix.ts';

const backend = (serviceName: string, weight?: number) => ({ serviceName, servicePort: 80, weight });
const rule = (name: string, more = {}) => ({
  name,
  match: { paths: ['/*'] },
  backends: [backend('stable'), backend('canary')],
  ...more,
});
const bench = (http: object[] = [rule('web')], route: object = { name: 'web' }) =>
  new RouterBench({ trafficRouting: { apisix: { route }, managedRoutes: [{ name: 'testers' }] } }).with(
    kind,
    { http },
  );
const test = (op: string, value: string) => ({ subject: { scope: 'Header', name: 'x-test' }, op, value });

it('weights the listed rules only, in which an omitted weight is 100', () => {
  const proxy = bench([rule('a'), rule('b'), rule('web')], { name: 'web', rules: ['a', 'b'] });
  expect(proxy.read().canaryWeights).toEqual([50, 50]);
  proxy.set(10);
  const backends = [backend('stable', 90), backend('canary', 10)];
  expect(proxy.get(kind).spec.http).toEqual([rule('a', { backends }), rule('b', { backends }), rule('web')]);
});

it('adds a header route that outranks our rule and matches no more than it, then removes it', () => {
  const own = test('NotEqual', 'no');
  const proxy = bench([
    rule('web', { upstreams: [{ name: 'legacy' }], priority: 4, match: { exprs: [own] } }),
    rule('api'),
  ]);
  proxy.set(0, { routes: [aHeaderRoute('testers', { prefix: 'v1.' })] });
  expect(proxy.read().hasMatchRoutes).toBe(true);
  expect(proxy.get(kind, 'testers').spec.http).toEqual([
    {
      name: 'web',
      priority: 5,
      match: { exprs: [own, test('RegexMatch', String.raw`^v1\..*`)] },
      backends: [backend('canary', 100)],
    },
  ]);
  proxy.set(0);
  expect(proxy.read().hasMatchRoutes).toBe(false);
  expect(proxy.get(kind, 'testers')).toBeUndefined();
});

it('writes nothing over what Argo wrote', () => {
  const match = { paths: ['/*'], exprs: [test('Equal', 'yes')] };
  const proxy = bench([rule('web', { backends: [backend('stable', 80), backend('canary', 20)] })]).with(
    kind,
    { http: [rule('web', { priority: 1, match, backends: [backend('canary', 100)] })] },
    { name: 'testers', ownerReferences: [{ uid: 'web-uid', controller: true }] },
  );
  expect(proxy.set(20, { routes: [aHeaderRoute('testers')] })).toEqual([]);
});

it.each([
  { proxy: bench([], { name: '' }), problem: 'apisix.route.name: required' },
  { proxy: bench([], { name: 'lost' }), problem: 'ApisixRoute lost does not exist' },
  { proxy: bench([rule('other')]), problem: 'has no HTTP rule named web' },
  { proxy: bench([rule('web', { backends: [backend('stable')] })]), problem: 'has no backend for canary' },
  {
    proxy: new RouterBench({
      trafficRouting: { apisix: { route: { name: 'web' } }, managedRoutes: [{ name: 'QA/1' }] },
      steps: [{ setHeaderRoute: aHeaderRoute('QA/1').header }],
    }).with(kind, { http: [rule('web')] }),
    problem: '"QA/1" cannot name a new ApisixRoute',
  },
  { proxy: bench().with(kind, {}, { name: 'testers' }), problem: 'testers does not belong to this Rollout' },
])('refuses with "$problem"', ({ proxy, problem }) => {
  expect(proxy.problem()).toContain(problem);
});
