import { anExperiment, RouterBench } from '../../../test/support/router-bench.ts';
import { traefikServiceKinds } from './traefik.ts';

const [current, legacy] = traefikServiceKinds;
const bench = (canary = {}) =>
  new RouterBench({ trafficRouting: { traefik: { weightedTraefikServiceName: 'web' } }, ...canary });
const listing = (...services: object[]) => ({ weighted: { services } });
const unweighted = listing({ name: 'stable', port: 80 }, { name: 'canary', port: 80 });

it.each(traefikServiceKinds)('weights a TraefikService in $group, where an omitted weight is 1', (kind) => {
  const proxy = bench().with(kind, unweighted);
  expect(proxy.read().canaryWeights).toEqual([50]);
  proxy.set(0);
  expect(proxy.get(kind).spec).toEqual(
    listing({ name: 'stable', port: 80, weight: 100 }, { name: 'canary', port: 80, weight: 0 }),
  );
});

it('weights both groups, but passes over a namesake that lists other Services', () => {
  expect(bench().with(current, unweighted).with(legacy, unweighted).set(10)).toHaveLength(2);
  expect(
    bench()
      .with(current, unweighted)
      .with(legacy, listing({ name: 'old' }))
      .set(10),
  ).toHaveLength(1);
});

it("leaves other entries alone, and gives another router's experiment nothing", () => {
  const namesake = { name: 'canary', namespace: 'other', weight: 5 };
  const proxy = bench().with(current, listing(namesake, { name: 'stable' }, { name: 'canary' }));
  proxy.set(10, { experiments: [anExperiment('trial', 20)] });
  expect(proxy.get(current).spec).toEqual(
    listing(namesake, { name: 'stable', weight: 90 }, { name: 'canary', weight: 10 }),
  );
});

it.each([
  { proxy: bench(), problem: 'traefik.weightedTraefikServiceName: TraefikService web does not exist' },
  { proxy: bench().with(legacy, listing({ name: 'stable' })), problem: 'does not list Service canary' },
  { proxy: bench({ canaryService: '' }), problem: 'traefik: needs both stableService and canaryService' },
])('refuses with "$problem"', ({ proxy, problem }) => {
  expect(proxy.problem()).toContain(problem);
});
