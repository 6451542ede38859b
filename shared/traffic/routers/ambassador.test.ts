import { RouterBench } from '../../../test/support/router-bench.ts';
import { mappingKind } from './ambassador.ts';

const bench = (spec = {}, mappings = ['web']) =>
  new RouterBench({ trafficRouting: { ambassador: { mappings } } }).with(mappingKind, {
    prefix: '/',
    service: 'stable',
    ...spec,
  });
const withCopy = (spec: object, metadata = {}) =>
  bench().with(mappingKind, { prefix: '/', service: 'canary', ...spec }, { name: 'web-canary', ...metadata });

it.each([
  ['stable', 'canary'],
  ['stable:80', 'canary:80'],
  ['https://stable.stable.svc:8443', 'https://canary.stable.svc:8443'],
])('copies a Mapping for %s, and deletes the copy at weight 0', (service, expected) => {
  const proxy = bench({ service, timeout_ms: 500 });
  proxy.set(20);
  expect(proxy.get(mappingKind, 'web-canary')).toMatchObject({
    metadata: { ownerReferences: [{ uid: 'web-uid' }] },
    spec: { prefix: '/', timeout_ms: 500, service: expected, weight: 20 },
  });
  proxy.set(0);
  expect(proxy.get(mappingKind, 'web-canary')).toBeUndefined();
});

it('gives the copy the labels that Emissary may select by, but none that would get it pruned', () => {
  const labels = { gateway: 'public', 'app.kubernetes.io/instance': 'shop' };
  const proxy = bench().with(mappingKind, { prefix: '/', service: 'stable' }, { labels });
  proxy.set(20);
  expect(proxy.get(mappingKind, 'web-canary').metadata.labels).toEqual({ gateway: 'public' });
});

it("takes over Argo's copy, which has no owner", () => {
  const proxy = withCopy({ weight: 20 });
  expect(proxy.set(20)).toEqual([]);
  expect(proxy.set(40)).toMatchObject([{ patch: { spec: { weight: 40 } } }]);
});

it('reads a copy with no weight as an even share, and makes it match the original again', () => {
  const proxy = withCopy({ prefix: '/old', rewrite: '/' });
  expect(proxy.read().canaryWeights).toEqual([50]);
  proxy.set(10);
  expect(proxy.get(mappingKind, 'web-canary').spec).toEqual({ prefix: '/', service: 'canary', weight: 10 });
});

it.each([
  { proxy: bench({}, []), problem: 'name at least one Mapping' },
  { proxy: bench({}, ['web', 'lost']), problem: 'ambassador.mappings: Mapping lost does not exist' },
  { proxy: bench({ weight: 5 }), problem: 'web must have no weight, but has 5' },
  { proxy: bench({ service: 'stable-2' }), problem: 'web must route to stable, not stable-2' },
  {
    proxy: withCopy({}, { ownerReferences: [{ uid: 'other', controller: true }] }),
    problem: 'does not belong to this Rollout',
  },
])('refuses with "$problem"', ({ proxy, problem }) => {
  expect(proxy.problem()).toContain(problem);
});
