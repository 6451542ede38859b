import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { HASH, selectedBy, untilPods } from '../../support/versions.ts';
import { cluster } from './sandbox.ts';

const selections = async () => ({
  active: await selectedBy(cluster, 'shop-active'),
  preview: await selectedBy(cluster, 'shop-preview'),
});
const configure = (blueGreen: object) =>
  cluster.patch(argoKinds.rollout, 'shop', { spec: { strategy: { blueGreen } } });

async function release(tag: string, phase: string) {
  await cluster.argo.setImage('shop', `registry.example/shop:${tag}`);
  return cluster.untilRollout('shop', { phase });
}

describe('blue-green', () => {
  beforeEach(async () => {
    await cluster.applyFile('examples/blue-green.yaml');
    await cluster.untilRollout('shop', { phase: 'Healthy' });
  });

  it('previews a version, switches on a promote, and empties the old one after its delay', async () => {
    const { status } = await release('v2', 'Paused');
    expect(status).toMatchObject({
      message: 'BlueGreenPause',
      selector: `app=shop,${HASH}=${status.stableRS}`,
    });
    expect(await selections()).toEqual({ active: 'v1', preview: 'v2' });
    await untilPods(cluster, { v1: 3, v2: 1 });

    await cluster.argo.promote('shop');

    await cluster.untilRollout('shop', { phase: 'Healthy' });
    expect(await selections()).toEqual({ active: 'v2', preview: 'v2' });
    await untilPods(cluster, { v2: 3 });
  });

  it('promotes by itself after autoPromotionSeconds', async () => {
    await configure({ autoPromotionEnabled: true, autoPromotionSeconds: 1 });

    await release('v2', 'Healthy');

    expect(await selections()).toMatchObject({ active: 'v2' });
  });

  it('leaves the active Service alone on an abort, and empties the preview', async () => {
    await release('v2', 'Paused');

    await cluster.argo.abort('shop');

    await untilPods(cluster, { v1: 3 });
    expect(await selections()).toMatchObject({ active: 'v1' });
  });

  it('goes straight back to a version that is still in its scale-down delay', async () => {
    await configure({ scaleDownDelaySeconds: 600 });
    await release('v2', 'Paused');
    await cluster.argo.promote('shop');
    await cluster.untilRollout('shop', { phase: 'Healthy' });
    await cluster.until('v1 has its deadline', async () =>
      (await cluster.kubectl('get', 'replicasets', '--output=json')).includes('scale-down-deadline'),
    );

    await release('v1', 'Healthy');

    expect(await selections()).toMatchObject({ active: 'v1' });
  });
});
