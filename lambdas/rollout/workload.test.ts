import { kinds } from '../../shared/kube/kinds.ts';
import { named, NAMESPACE, templateFor } from '../../test/simulation/rollout/manifests.ts';
import {
  aRollout,
  aWorld,
  blueGreen,
  canary,
  edit,
  follow,
  pause,
  wait,
  weight,
} from '../../test/simulation/rollout/scenario.ts';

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

/** A Rollout beside a Deployment of `size` pods. */
async function replacing(size: number, scaleDown: string, spec: object = {}, strategy: object = canary()) {
  const world = aWorld();
  world.store.create(kinds.deployment, { ...deployment, spec: { ...deployment.spec, replicas: size } });
  const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web', scaleDown };
  const app = await aRollout(strategy, { workloadRef, ...spec }, world);
  const left = () => world.store.get(DEPLOYMENT).spec.replicas;
  const editDeployment = (changes: object) => {
    world.store.merge(DEPLOYMENT, { spec: changes });
    return wait(app);
  };
  return { app, left, editDeployment };
}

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
        await wait(app, seconds + 1);
        sizes.push(world.store.get(DEPLOYMENT).spec.replicas);
      }
      expect(sizes).toEqual(expected);
    },
  );
});

describe.each(['onsuccess', 'progressively'])('draining a Deployment %s', (scaleDown) => {
  it('waits, and says why, while the Rollout is too small to replace it', async () => {
    const { app, left } = await replacing(5, scaleDown, { replicas: 1 });
    await wait(app, 600);
    expect([app.sizes, left()]).toEqual([{ v1: 1 }, 5]);
    expect(app.events('FieldsIgnored')).toEqual([
      expect.stringContaining(
        "Deployment web is not scaled down, since its replica count is 5 and the Rollout's only 1",
      ),
    ]);

    await edit(app, { replicas: 5 });
    expect([app.sizes, left(), app.condition('FieldsIgnored')]).toEqual([{ v1: 5 }, 0, undefined]);
  });

  it('lets the user go back to it, and drains it again when the Rollout returns', async () => {
    const { app, left, editDeployment } = await replacing(4, scaleDown);
    await edit(app, { replicas: 0 });
    await editDeployment({ replicas: 2 });
    await wait(app, 600);
    expect(left()).toBe(2);

    await edit(app, { replicas: 4 });
    expect(left()).toBe(0);
  });

  it('goes on at later revisions, also in mid-update', async () => {
    const { app, left, editDeployment } = await replacing(4, scaleDown, {}, canary([weight(50), pause()]));
    await editDeployment({ template: templateFor('v2'), replicas: 3 });
    expect([app.sizes, left()]).toEqual([{ v1: 2, v2: 2 }, 0]);
  });

  it("does not count a preview's pods", async () => {
    const strategy = blueGreen({ autoPromotionEnabled: false });
    const { app, left, editDeployment } = await replacing(4, scaleDown, {}, strategy);
    await editDeployment({ template: templateFor('v2') });
    for (const pod of app.pods('v1')) app.world.workloads.lose(pod, 100);
    await editDeployment({ replicas: 4 });
    expect([app.sizes, left()]).toEqual([{ v1: 4, v2: 4 }, 4]);
  });

  it.each([canary(), blueGreen()])(
    'gives proxies the settle time to learn of the pods of %j',
    async (strategy) => {
      const { app, left } = await replacing(4, scaleDown, { settleSeconds: 30 }, strategy);
      const sizes = follow(app, left);
      await wait(app, 24);
      expect([app.status.availableReplicas, sizes]).toEqual([4, [4]]);
      await wait(app, 10);
      expect(left()).toBe(0);
    },
  );
});

it('leaves the Deployment alone, with a Warning, if scaleDown is misspelled', async () => {
  const { app, left } = await replacing(4, 'onSuccess');
  expect([app.status.phase, left()]).toEqual(['Healthy', 4]);
  expect(app.events('FieldsIgnored')).toEqual([
    expect.stringContaining('scaleDown: has no effect, since "onSuccess"'),
  ]);
});

it.each([
  [[], []],
  [[{ name: 'other', image: 'other' }], [expect.stringContaining('spec.template: has no effect')]],
])("runs the Deployment's template beside containers %j", async (containers, warnings) => {
  const { app } = await replacing(4, 'never', { template: { spec: { containers } } });
  expect([app.status.phase, app.sizes, app.events('FieldsIgnored')]).toEqual([
    'Healthy',
    { v1: 4 },
    warnings,
  ]);
});
