import { kinds } from '../../shared/kube/kinds.ts';
import { named, NAMESPACE, templateFor } from '../../test/simulation/rollout/manifests.ts';
import { aRollout, aWorld, canary, edit, wait } from '../../test/simulation/rollout/scenario.ts';

const DEPLOYMENT = named(kinds.deployment);
const deployment = {
  metadata: { name: 'web', namespace: NAMESPACE },
  spec: { replicas: 4, selector: { matchLabels: { app: 'web' } }, template: templateFor('v1') },
};

const referring = (scaleDown?: string, world = aWorld()) =>
  aRollout(
    canary(),
    { workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web', scaleDown } },
    world,
  );

describe('a Rollout with a workloadRef', () => {
  it('waits for the Deployment, then follows its template', async () => {
    const app = await referring();
    expect(app.status.message).toContain('Deployment "web" not found');

    app.world.store.create(kinds.deployment, deployment);
    await wait(app);
    expect(app.sizes).toEqual({ v1: 4 });

    app.world.store.merge(DEPLOYMENT, { spec: { template: templateFor('v2') } });
    await wait(app);
    expect([app.sizes, app.status.workloadObservedGeneration]).toEqual([{ v2: 4 }, '2']);
    expect(app.rollout.spec.template).toBeUndefined();
  });

  it('refuses labels of its own for the pods, which would have no effect', async () => {
    const world = aWorld();
    world.store.create(kinds.deployment, deployment);
    const app = await referring('never', world);
    await edit(app, { template: { metadata: { labels: {} } } });
    expect(app.status.phase).toBe('Healthy');
    await edit(app, { template: { metadata: { labels: { team: 'shop' } } } });
    expect(app.status.message).toContain('spec.template: must be empty');
  });

  it.each([
    ['never', [4, 4, 4]],
    ['onsuccess', [4, 4, 0]],
    ['progressively', [4, 2, 0]],
  ])(
    'and scaleDown %s leaves the Deployment %j as none, two and all of its pods come up',
    async (scaleDown, expected) => {
      const world = aWorld();
      world.store.create(kinds.deployment, deployment);
      world.workloads.stall(10);
      const app = await referring(scaleDown, world);
      for (const pod of app.pods().slice(2)) world.workloads.lose(pod, 60);

      const sizes = [];
      for (const seconds of [0, 10, 60]) {
        await wait(app, seconds);
        sizes.push(world.store.get(DEPLOYMENT).spec.replicas);
      }
      expect(sizes).toEqual(expected);
    },
  );
});
