import fc from 'fast-check';
import { type Dialect, liveSplit, reweighted, type Role, sharesOf } from './backend-list.ts';

type Backend = { role: Role; weight?: number };

const dialect: Dialect<Backend> = {
  defaultWeight: 1,
  roleOf: ({ role }) => role,
  experimentBeside: (_, experiment) => ({ role: { experiment } }),
};

const backend = (role: fc.Arbitrary<Role>) =>
  fc.record({ role, weight: fc.nat(300) }, { requiredKeys: ['role'] });
const anyRole = fc.constantFrom<Role>(
  'stable',
  'canary',
  'other',
  { experiment: 'a' },
  { experiment: 'old' },
);
const lists = fc
  .tuple(fc.array(backend(anyRole)), backend(fc.constant('stable')), backend(fc.constant('canary')))
  .map(([rest, ...sides]) => [...rest, ...sides]);

it('reaches any split from any list in one go, and leaves other backends alone', () => {
  const others = (backends: Backend[]) => backends.filter(({ role }) => role === 'other');
  fc.assert(
    fc.property(lists, fc.nat(60), fc.nat(40), (before, canaryWeight, weight) => {
      const split = { canaryWeight, experiments: [{ service: 'a', hash: 'h', weight }], routes: [] };
      const after = reweighted(before, dialect, split, 100);
      expect(sharesOf(after, dialect, 100)).toEqual({ canary: canaryWeight, experiments: weight });
      expect(reweighted(after, dialect, split, 100)).toEqual(after);
      expect(others(after)).toEqual(others(before));
    }),
    { seed: 1 },
  );
});

it('never understates the share of requests that reach the canary', () => {
  const sum = (backends: Backend[]) => backends.reduce((total, { weight = 1 }) => total + weight, 0);
  fc.assert(
    fc.property(lists, (backends) => {
      const actual = (100 * sum(backends.filter(({ role }) => role === 'canary'))) / (sum(backends) || 1);
      expect(sharesOf(backends, dialect, 100).canary).toBeGreaterThanOrEqual(actual);
    }),
    { seed: 1 },
  );
});

it('reports whole weights that hide the traffic of neither side', () => {
  const routes = [0.1, 20, 99.9].map((canary) => ({ canary, experiments: 0.1 }));
  expect(liveSplit(routes)).toMatchObject({ canaryWeights: [0, 1, 20, 99, 100], experimentWeight: 1 });
});
