import { canaryRollout } from '../../test/support/rollouts.ts';
import { argoLabels } from '../api/argo/names.ts';
import { analysis } from '../catalog/analysis.ts';
import { catalog } from '../catalog/index.ts';
import { rollout } from '../catalog/rollout.ts';
import { referrersOf, withRecheck } from './referrers.ts';

it('finds the Rollouts of this instance that name an object', async () => {
  const naming = (name: string, stableService: string, labels = {}) => ({
    metadata: { name, namespace: 'shop', labels },
    spec: { ...canaryRollout(name).spec, strategy: { canary: { stableService } } },
  });
  const all = [
    naming('a', 'web'),
    naming('b', 'api'),
    naming('c', 'web', { [argoLabels.instanceId]: 'other' }),
  ];
  const reads: any = {
    pages: (_, { namespace }) => (namespace === 'shop' ? all.map((root) => ({ items: [root] })) : []),
  };
  const target = { controller: 'rollout', kind: 'Service', namespace: 'shop', name: 'web' };

  expect(await referrersOf(target, rollout, reads, {})).toEqual([{ ...target, kind: 'Rollout', name: 'a' }]);
});

it('has the right to list each kind of referrer', () => {
  const missing = catalog.flatMap(({ watches, access }) =>
    watches
      .filter(({ references }) => references)
      .filter(({ kind }) => !access.some((grant) => grant.kind === kind && grant.verbs.includes('list'))),
  );
  expect(missing).toEqual([]);
});

it.each([
  ['an invalid Rollout with no watcher', rollout, 'webhook', 'no Service', 20_000],
  ['a valid one', rollout, 'webhook', undefined, undefined],
  ['one with a watcher', rollout, 'both', 'no Service', undefined],
  ['a root whose every reference the webhook hears of', analysis, 'webhook', 'invalid', undefined],
] as const)('looks again only when nothing else would wake it: %s', (_, entry, intake, terminal, at) => {
  const outcome = { end: 'settled', plan: { writes: [], terminal } } as const;
  expect(withRecheck({ failures: 0 }, outcome as any, { entry, intake, now: 0 }).at).toBe(at);
});
