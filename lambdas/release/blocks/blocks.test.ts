import { shipperKinds } from '../../../shared/api/shipper/kinds.ts';
import { OVERRIDE_ANNOTATION } from '../../../shared/api/shipper/rollout-block.ts';
import { blockUpkeep } from '../../../shared/catalog/blocks.ts';
import { refTo } from '../../../shared/kube/object.ts';
import { World } from '../../../test/simulation/model/world.ts';
import { anEntry } from '../../../test/support/intake.ts';
import { blocksController } from './controller.ts';

const { application, release, rolloutBlock } = shipperKinds;

describe.each(['shop', 'rollout-blocks-global'])('a block in %s', (namespace) => {
  const block = { kind: rolloutBlock, namespace, name: 'sale' };
  const override = `${namespace}/sale`;
  const annotated = (list: string | null) => ({ annotations: { [OVERRIDE_ANNOTATION]: list } });

  async function overridden() {
    const world = new World({ seed: 1, watch: 20, replicaSetSync: 20, podStart: 200 }, () => [
      { entry: { ...anEntry('release', []), ...blockUpkeep }, controller: blocksController },
    ]);
    const make = (kind, name: string, list: string) =>
      refTo(kind, world.store.create(kind, { metadata: { namespace: 'shop', name, ...annotated(list) } }));
    world.store.create(rolloutBlock, { metadata: { namespace, name: 'sale' } });
    world.store.create(rolloutBlock, { metadata: { namespace: 'shop', name: 'other' } });
    const refs = [
      make(application, 'web', `shop/other,${override}`),
      make(application, 'api', override),
      make(release, 'web-0', override),
    ];
    await world.comeToRest();
    return { world, refs };
  }

  it('lists who overrides it, and drops one whose annotation is cleared', async () => {
    const { world, refs } = await overridden();
    expect(world.store.get(block).status.overrides).toEqual({
      application: 'shop/api,shop/web',
      release: 'shop/web-0',
    });

    world.store.merge(refs[2]!, { metadata: annotated(null) });
    await world.comeToRest();
    expect(world.store.get(block).status.overrides.release).toBe('');
  });

  it.each([false, true])('takes its overrides with it (deletion missed: %s)', async (isMissed) => {
    const { world, refs } = await overridden();
    world.isWatchDown = isMissed;
    world.store.delete(block);
    await (isMissed ? world.resync() : world.run(1));
    const left = refs.map((ref) => world.store.get(ref).metadata.annotations?.[OVERRIDE_ANNOTATION]);
    expect(left).toEqual(['shop/other', undefined, undefined]);
  });
});
