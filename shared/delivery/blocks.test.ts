import { anObject } from '../../test/support/intake.ts';
import { OVERRIDE_ANNOTATION } from '../api/shipper/rollout-block.ts';
import { sourcesFor } from '../catalog/intake.ts';
import { rollout } from '../catalog/rollout.ts';
import { neighboursOf } from '../runtime/referrers.ts';
import { shipperBlockOn } from './blocks.ts';

const blocks = [anObject('sale', { spec: { message: 'Big\nsale' } }), anObject('broken')];
const overriding = (list: string) =>
  anObject('web', { metadata: { annotations: { [OVERRIDE_ANNOTATION]: list } } });

it.each([
  ['', 'blocked by RolloutBlock shop/broken; blocked by RolloutBlock shop/sale: "Big\\nsale"'],
  ['shop/sale', 'blocked by RolloutBlock shop/broken'],
  ['shop/sale,shop/broken,', undefined],
  [
    'shop/sale,shop/broken,blog/sale',
    `${OVERRIDE_ANNOTATION} names "blog/sale", but no such block applies here`,
  ],
])('with the overrides "%s"', (list, message) => {
  expect(shipperBlockOn(overriding(list), blocks)?.message).toBe(message);
});

it('is watched for Rollouts only beside the release controller, and in the global namespace whatever the scope', () => {
  const watched = (entries) =>
    sourcesFor(entries, { namespaces: ['shop'] }).flatMap(({ kind, namespace }) =>
      kind.kind === 'RolloutBlock' ? namespace : [],
    );
  expect(watched([rollout])).toEqual([]);
  expect(watched([rollout, { name: 'release', watches: [] }])).toEqual(['shop', 'rollout-blocks-global']);
});

it.each([
  ['shop', ['web']],
  ['rollout-blocks-global', ['web', 'posts']],
])("wakes the roots in its scope from the webhook's key, in %s", async (namespace, names) => {
  const roots = [anObject('web'), anObject('posts', { metadata: { namespace: 'blog' } })];
  const key = { controller: 'rollout', kind: 'RolloutBlock', namespace, name: 'sale' };
  const woken = await neighboursOf(key, rollout, { list: async (): Promise<any> => roots }, {});
  expect(woken.map(({ name }) => name)).toEqual(names);
});
