import { KubeError } from '../../../shared/kube/errors.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { refTo } from '../../../shared/kube/object.ts';
import { HASH } from '../../../test/simulation/rollout/manifests.ts';
import {
  anUpdate,
  aRollout,
  aWorld,
  canary,
  command,
  deploy,
  edit,
  follow,
  pause,
  via,
  wait,
  weight,
} from '../../../test/simulation/rollout/scenario.ts';

const halfway = [weight(50), pause()];

describe('revisions', () => {
  it('reuse and renumber the ReplicaSet of a template that comes back', async () => {
    const app = await anUpdate(canary());
    await deploy(app, 'v1');
    expect(app.replicaSets).toHaveLength(2);
    expect(app.replicaSet('v1').metadata.annotations).toMatchObject({
      'rollout.argoproj.io/revision': '3',
      'rollout.argoproj.io/revision-history': '1',
    });
  });

  it('past the history limit are deleted, oldest first', async () => {
    const app = await anUpdate(canary(), { revisionHistoryLimit: 1 });
    await deploy(app, 'v3');
    expect(['v1', 'v2', 'v3'].filter((image) => app.replicaSet(image))).toEqual(['v2', 'v3']);
  });

  it.each([
    ['v2', 'Healthy'],
    ['v1', 'Paused'],
  ])('with a rollback window of one: going from v3 to %s ends %s', async (image, phase) => {
    const app = await aRollout(canary(halfway), { rollbackWindow: { revisions: 1 } });
    for (const next of ['v2', 'v3']) {
      await deploy(app, next);
      await command(app, 'promote');
    }
    await deploy(app, image);
    expect(app.status.phase).toBe(phase);
  });
});

describe('a ReplicaSet', () => {
  it('that has lost its owner is adopted with its pods', async () => {
    const app = await aRollout(canary());
    const pods = app.pods();
    app.world.store.merge(refTo(kinds.replicaSet, app.replicaSet('v1')), {
      metadata: { ownerReferences: null },
    });
    await wait(app);
    expect(app.replicaSets).toMatchObject([
      { metadata: { ownerReferences: [{ uid: app.rollout.metadata.uid }] } },
    ]);
    expect(app.pods()).toEqual(pods);
  });

  it('whose name is taken gets another', async () => {
    const { name, namespace } = (await aRollout(canary())).replicaSet('v1').metadata;
    const world = aWorld();
    const spec = { replicas: 0, template: { spec: { containers: [{ image: 'other' }] } } };
    world.store.create(kinds.replicaSet, { metadata: { name, namespace }, spec });

    const app = await aRollout(canary(), {}, world);
    expect(app.status).toMatchObject({ phase: 'Healthy', collisionCount: 1 });
    expect(app.replicaSet('v1').metadata.name).not.toBe(name);
  });

  it('that the server refuses is reported, and tried again', async () => {
    const app = await aRollout(canary());
    app.world.admission = (target) => {
      if (!app.world.store.get(target)) throw new KubeError(403, 'exceeded quota');
    };
    await deploy(app, 'v2');
    await wait(app, 60);
    expect(app.status).toMatchObject({
      phase: 'Degraded',
      message: expect.stringContaining('exceeded quota'),
    });
    expect(app.events('ReplicaSetCreateError')).toHaveLength(1);

    app.world.admission = undefined;
    await wait(app, 120);
    expect([app.status.phase, app.sizes]).toEqual(['Healthy', { v2: 4 }]);
  });
});

describe('ephemeral metadata', () => {
  const roles = { canaryMetadata: { labels: { role: 'new' } }, stableMetadata: { labels: { role: 'live' } } };
  const rolesOf = (pods: any[]) => [...new Set(pods.map(({ metadata }) => metadata.labels.role))];

  it('changes on running pods as their role does', async () => {
    const app = await anUpdate(canary(halfway, roles));
    expect([rolesOf(app.pods('v1')), rolesOf(app.pods('v2'))]).toEqual([['live'], ['new']]);
    const [first] = app.pods('v2');
    await command(app, 'promote');
    expect(rolesOf(app.pods())).toEqual(['live']);
    expect(app.pods()[0].metadata.uid).toBe(first.metadata.uid);
  });

  it('is on the promoted pods before the Rollout is Healthy', async () => {
    const app = await anUpdate(canary(halfway, { ...roles, ...via.istio }));
    const whenHealthy = follow(app, () => app.status.phase === 'Healthy' && rolesOf(app.pods('v2')));
    await command(app, 'promote');
    expect(whenHealthy).toEqual([false, ['live']]);
  });

  it('comes off when the spec drops it, with no new revision', async () => {
    const app = await aRollout(canary(halfway, roles));
    await edit(app, { strategy: { canary: { canaryMetadata: null, stableMetadata: null } } });
    expect([rolesOf(app.pods()), app.replicaSets.length]).toEqual([[undefined], 1]);
  });
});

describe('anti-affinity', () => {
  it("keeps every new pod away from the stable version's nodes", async () => {
    const rule = 'requiredDuringSchedulingIgnoredDuringExecution';
    const app = await anUpdate(canary(halfway, { antiAffinity: { [rule]: {} } }));
    const term = {
      labelSelector: { matchExpressions: [{ key: HASH, operator: 'In', values: [app.status.stableRS] }] },
      namespaces: ['shop'],
      topologyKey: 'kubernetes.io/hostname',
    };
    expect(app.pods('v2').map(({ spec }) => spec.affinity.podAntiAffinity[rule])).toEqual([[term], [term]]);
  });
});
