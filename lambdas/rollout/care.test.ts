import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { refTo } from '../../shared/kube/object.ts';
import { aJudgedUpdate, INTERVAL_SECONDS, watch } from '../../test/simulation/analysis/scenario.ts';
import { named, templateFor } from '../../test/simulation/rollout/manifests.ts';
import {
  anUpdate,
  aRollout,
  blueGreen,
  canary,
  command,
  deploy,
  edit,
  pause,
  via,
  wait,
  weight,
} from '../../test/simulation/rollout/scenario.ts';
import { flaws, type Trouble, Troubles } from '../../test/simulation/rollout/troubles.ts';

const halfway = [weight(50), pause()];
const LONGEST_BACKOFF_SECONDS = 125;

const troubles: [string, Trouble, string][] = [
  ['a webhook answers 503', { refuseReplicaSets: 503, andDryRuns: true }, 'ReplicaSetCreateError'],
  ['a webhook does not answer', { refuseReplicaSets: 0, andDryRuns: true }, 'ReplicaSetCreateError'],
  ['a policy refuses the ReplicaSet', { refuseReplicaSets: 403, andDryRuns: true }, 'ReplicaSetCreateError'],
  ['only the real create is refused', { refuseReplicaSets: 403, andDryRuns: false }, 'ReplicaSetCreateError'],
  ...flaws.map((flaw): [string, Trouble, string] => [`the spec has ${flaw}`, { flaw }, 'InvalidSpec']),
];

describe.each(troubles)('when v3 cannot start because %s', (_, trouble, reason) => {
  async function blocked(app: Awaited<ReturnType<typeof anUpdate>>) {
    const troubles = new Troubles(app);
    troubles.cause(trouble);
    await deploy(app, 'v3');
    return async () => {
      troubles.mend();
      await wait(app, LONGEST_BACKOFF_SECONDS);
    };
  }

  it('an Event says why, v2 holds, and v3 starts by itself once it can', async () => {
    const app = await anUpdate(canary(halfway, via.istio));
    const mend = await blocked(app);
    expect([app.events(reason).length, app.traffic]).toEqual([1, { v1: 50, v2: 50 }]);
    await mend();
    expect(app.traffic).toEqual({ v1: 50, v3: 50 });
  });

  it.each([
    ['basic canary', canary(halfway)],
    ['routed canary', canary(halfway, { ...via.alb, dynamicStableScale: true })],
    ['blue-green', blueGreen({ autoPromotionEnabled: false })],
  ])('a new size and an abort go through, and the abort stands (%s)', async (_, strategy) => {
    const app = await anUpdate(strategy);
    const mend = await blocked(app);
    await edit(app, { replicas: 8 });
    expect(app.pods().length).toBeGreaterThanOrEqual(8);
    await command(app, 'abort');
    await wait(app, 40);
    expect(app.sizes).toEqual({ v1: 8 });

    await mend();
    expect([app.sizes, app.status.abort]).toEqual([{ v1: 8 }, true]);
  });

  it('a failed background analysis rolls v2 back', async () => {
    const app = await aJudgedUpdate(canary(halfway, { ...via.istio, analysis: watch }));
    await blocked(app);
    app.metrics.phases.v2 = 'Failed';
    await wait(app, INTERVAL_SECONDS + 5);
    expect(app.traffic).toEqual({ v1: 100 });
  });
});

describe('an abort takes the weight back', () => {
  it.each(['RolloutBlock', 'AnalysisRun', 'Experiment'])('though no %s can be read', async (kind) => {
    const app = await aJudgedUpdate(canary(halfway, { ...via.istio, analysis: watch }));
    app.world.settings.queues = { release: '' };
    new Troubles(app).cause({ refuseReads: kind, status: 503 });
    await command(app, 'abort');
    expect(app.traffic).toEqual({ v1: 100 });
  });

  it('though the canary Service has been deleted', async () => {
    const app = await anUpdate(canary(halfway, via.istio));
    app.world.store.delete(named(kinds.service, 'canary'));
    await command(app, 'abort');
    expect([app.traffic, app.condition('InvalidSpec')?.status]).toEqual([{ v1: 100 }, 'True']);
  });
});

it('says what was stored when a webhook caps a ReplicaSet', async () => {
  const app = await aRollout(canary());
  const { store } = app.world;
  const update = store.update.bind(store);
  store.update = (kind, object) =>
    update(kind, kind === kinds.replicaSet ? { ...object, spec: { ...object.spec, replicas: 4 } } : object);
  await edit(app, { replicas: 10 });
  const words = expect.stringMatching(/4.*10|10.*4/);
  expect([app.condition('WriteRefused').message, app.events('WriteAltered')[0]]).toEqual([words, words]);
  expect(app.events('ScalingReplicaSet').join()).not.toContain('to 10');
});

describe('an abort and a template that one reconcile sees together', () => {
  async function together(first: 'abort' | 'template', gapSeconds: number, update = aRollout) {
    const app = await update(canary(halfway, via.istio));
    const sends = [() => app.abort(), () => app.setImage('v3')];
    if (first === 'template') sends.reverse();
    app.world.isWatchDown = true;
    sends[0]!();
    await wait(app, gapSeconds);
    app.world.isWatchDown = false;
    sends[1]!();
    await wait(app, 10);
    return app;
  }

  describe.each([
    ['a Healthy Rollout', aRollout],
    ['an update', anUpdate],
  ])('on %s', (_, update) => {
    it('release the template if the abort came first', async () => {
      const app = await together('abort', 2, update);
      expect([app.traffic, app.events('AbortOrderUnknown')]).toEqual([{ v1: 50, v3: 50 }, []]);
    });

    it('stop it if the abort came second', async () => {
      const app = await together('template', 2, update);
      expect([app.traffic, app.status.abort, app.sizes.v3]).toEqual([{ v1: 100 }, true, undefined]);
    });

    it('give an Event if they came in the same second', async () => {
      const app = await together('template', 0, update);
      expect([app.traffic, app.events('AbortOrderUnknown').length]).toEqual([{ v1: 50, v3: 50 }, 1]);
    });
  });
});

describe('losing sight of stable is no first deploy', () => {
  const manual = blueGreen({ autoPromotionEnabled: false });

  it("when a workloadRef's Deployment comes back with another selector and image", async () => {
    const app = await aRollout(manual, {
      workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' },
    });
    const create = async (image: string, labels: object) => {
      const template = { ...templateFor(image), metadata: { labels } };
      const spec = { replicas: 0, selector: { matchLabels: labels }, template };
      const made = app.world.store.create(kinds.deployment, {
        metadata: { namespace: 'shop', name: 'web' },
        spec,
      });
      await wait(app);
      return refTo(kinds.deployment, made);
    };
    app.world.store.delete(await create('v1', { app: 'web', generation: 'first' }));
    await wait(app);
    await create('v2', { app: 'web', generation: 'second' });
    expect([app.status.phase, app.traffic]).toEqual(['Paused', { v1: 100 }]);

    await command(app, 'promote');
    await wait(app, 40);
    expect([app.traffic, app.sizes]).toEqual([{ v2: 100 }, { v2: 4 }]);
  });

  it('when the status is lost in mid-update', async () => {
    const app = await anUpdate(manual);
    app.world.store.setStatus(argoKinds.rollout, app.rollout, {});
    await wait(app);
    expect([app.status.phase, app.traffic, app.events('StableRecovered').length]).toEqual([
      'Paused',
      { v1: 100 },
      1,
    ]);
  });
});
