import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { ConnectionError, KubeError } from '../../shared/kube/errors.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import { check, installJudges, JudgedApp } from '../../test/simulation/analysis/judged-app.ts';
import { World } from '../../test/simulation/model/world.ts';
import { named, templateFor } from '../../test/simulation/rollout/manifests.ts';
import {
  anUpdate,
  aRollout,
  aWorld,
  blueGreen,
  canary,
  command,
  deploy,
  edit,
  headerRoute,
  pause,
  via,
  wait,
  weight,
} from '../../test/simulation/rollout/scenario.ts';
import { addHeartbeat, towpath } from '../../test/support/operator.ts';

const steps = [weight(25), pause(), weight(50), pause()];
const image = (app) => app.rollout.spec.template.spec.containers[0].image;

describe('promote', () => {
  it('ends the pause, and says which', async () => {
    const app = await anUpdate(canary(steps));
    const ran = await towpath(app.world, 'promote web');
    await wait(app);

    expect(ran).toMatchObject({
      code: 0,
      out: 'rollout/web: promote sent. It ends the pause at step 2/4 of revision 2.\n',
    });
    expect(app.status.currentStepIndex).toBe(3);
  });

  it('does not skip a step when it is repeated before the controller has acted', async () => {
    const app = await anUpdate(canary(steps));
    await towpath(app.world, 'promote web');

    expect((await towpath(app.world, 'promote web')).out).toContain('a promotion is on its way');
    expect(app.status.currentStepIndex).toBe(1);
  });

  it('is not carried over to a pause that the user has not seen', async () => {
    const app = await anUpdate(canary(steps));
    const onWrite = () =>
      app.world.store.merge(named(argoKinds.rollout), { status: { currentStepIndex: 3 } }, 'status');
    const ran = await towpath(app.world, 'promote web', { onWrite });

    expect(ran).toMatchObject({ code: 3, err: expect.stringContaining('moved on meanwhile') });
    expect(app.status.pauseConditions).toHaveLength(1);
  });

  it('is sent again after a conflict that changes nothing for it', async () => {
    const app = await anUpdate(canary(steps));
    const onWrite = () =>
      app.world.store.merge(named(argoKinds.rollout), { status: { readyReplicas: 3 } }, 'status');

    expect((await towpath(app.world, 'promote web', { onWrite })).code).toBe(0);
    expect(app.status.pauseConditions).toBeUndefined();
  });

  it('with --full passes every step, and a manual pause', async () => {
    const app = await anUpdate(canary(steps));
    await towpath(app.world, 'pause web');
    await towpath(app.world, 'promote --full ro web');
    await wait(app);
    expect(app.stable).toBe('v2');
  });

  it('with --dry-run writes nothing', async () => {
    const app = await anUpdate(blueGreen({ autoPromotionEnabled: false }));
    const before = app.rollout;
    const { json } = await towpath(app.world, 'promote web --dry-run -o json');

    expect(json).toMatchObject({ dryRun: true, effect: 'ends the pause before the switch to revision 2' });
    expect(app.rollout).toBe(before);
  });
});

it('pauses and resumes', async () => {
  const app = await anUpdate(canary([weight(25), pause(10)]));
  await towpath(app.world, 'pause web');
  await wait(app, 60);
  expect(app.stable).toBe('v1');

  await towpath(app.world, 'resume web');
  await wait(app);
  expect(app.stable).toBe('v2');
});

it.each([
  ['promote', 'no update is under way'],
  ['abort', 'Use undo'],
  ['retry', 'it is not aborted'],
  ['undo', 'it has no earlier revision'],
  ['undo --to-revision 7', 'it has no revision 7, only 1'],
])('says why %s does not apply to a Rollout at rest', async (line, why) => {
  const app = await aRollout(canary(steps));
  const before = app.rollout;

  expect(await towpath(app.world, `${line} web`)).toMatchObject({
    code: 3,
    out: '',
    err: expect.stringContaining(why),
  });
  expect(app.rollout).toBe(before);
});

it('takes a repeated retry for the first', async () => {
  const app = await anUpdate(canary(steps));
  app.abort();
  await wait(app);
  await towpath(app.world, 'retry web');

  expect(await towpath(app.world, 'retry web')).toMatchObject({
    code: 0,
    out: expect.stringContaining('a retry is on its way'),
  });
});

describe('abort --wait', () => {
  it.each(
    Object.entries({
      'Istio subsets with a header route': canary([headerRoute(), ...steps], via.istioSubsets),
      'ALB ping-pong': canary(steps, via.albPingPong),
      'a stable side that must grow first': canary([weight(75), pause()], {
        ...via.alb,
        dynamicStableScale: true,
      }),
    }),
  )('returns only when traffic is back, for %s', async (_, strategy) => {
    const app = await anUpdate(strategy, {}, aWorld({}, { podStart: 3000 }));
    await wait(app, 20);
    const ran = await towpath(app.world, 'abort web --wait');

    expect(ran).toMatchObject({ code: 0, out: expect.stringContaining('All traffic is on revision 1') });
    expect([app.traffic, app.routes.length]).toEqual([{ v1: 100 }, 1]);
  });

  it('with no router, returns only when the canary pods have gone', async () => {
    const app = await anUpdate(canary([weight(75), pause()]), {}, aWorld({}, { podStart: 3000 }));
    await wait(app, 20);

    expect((await towpath(app.world, 'abort web --wait')).code).toBe(0);
    expect(app.pods('v2')).toEqual([]);
  });

  it('believes the router, and not the status', async () => {
    const app = await anUpdate(canary(steps, via.istio));
    await command(app, 'abort');
    app.world.isWatchDown = true;
    app.world.store.merge(named(kinds.service, 'canary'), {
      spec: { selector: { 'rollouts-pod-template-hash': app.status.currentPodHash } },
    });
    app.overwriteRouters(30);

    const ran = await towpath(app.world, 'abort web --wait --timeout 3s');
    expect(ran).toMatchObject({ code: 4, err: expect.stringContaining('30% of the traffic to return') });
  });

  it('fails when somebody retries meanwhile', async () => {
    const app = await anUpdate(canary(steps));
    app.world.clock.after(500, () => app.retry());
    app.world.isWatchDown = true;

    expect(await towpath(app.world, 'abort web --wait')).toMatchObject({
      code: 2,
      err: expect.stringContaining('overtaken'),
    });
  });
});

describe('while the functions are down', () => {
  async function anOutage(strategy = canary(steps, via.istio)) {
    const app = await anUpdate(strategy);
    app.world.isWatchDown = true;
    addHeartbeat(app.world, { secondsAgo: 600 });
    return app;
  }

  it('a plain abort names the command that would carry it out', async () => {
    const { err } = await towpath((await anOutage()).world, 'abort web');
    expect(err).toBe(
      "warning: Towpath's last heartbeat was 10m ago. To do its work from this machine:\n  towpath abort --direct rollout/web -n shop\n",
    );
  });

  it('abort --direct brings traffic back', async () => {
    const app = await anOutage();
    const written = app.world.writes.length;

    expect((await towpath(app.world, 'abort --direct web')).code).toBe(0);
    expect(app.traffic).toEqual({ v1: 100 });
    expect(app.world.writes).toHaveLength(written);
  });

  it('abort --direct also stops a template that was applied during the outage', async () => {
    const app = await anOutage();
    app.setImage('v3');
    const ran = await towpath(app.world, 'abort --direct web');

    expect(ran).toMatchObject({
      code: 0,
      out: expect.stringContaining('Aborting again, as revision 3 has started'),
    });
    expect([app.status.abort, app.traffic]).toEqual([true, { v1: 100 }]);
  });

  it('abort --direct leaves alone what the installation does not cover', async () => {
    const app = await anUpdate(canary(steps));
    addHeartbeat(app.world, { scope: { namespaces: ['other'] } });

    expect((await towpath(app.world, 'abort --direct web')).code).toBe(3);
    expect(app.status.abort).toBeUndefined();
  });

  it('reconcile --wait goes on to the next pause, and after a promotion to the end', async () => {
    const app = await anOutage();
    await towpath(app.world, 'promote web');
    expect((await towpath(app.world, 'reconcile web --wait')).code).toBe(5);
    expect(app.traffic).toEqual({ v1: 50, v2: 50 });

    await towpath(app.world, 'promote web');
    expect((await towpath(app.world, 'reconcile web --wait')).code).toBe(0);
    expect(app.traffic).toEqual({ v2: 100 });
  });

  it('reconcile --wait sees an abort through before it reports the failure', async () => {
    const app = await anOutage(canary([weight(75), pause()], { ...via.alb, dynamicStableScale: true }));
    app.abort();

    expect((await towpath(app.world, 'reconcile web --wait')).code).toBe(2);
    expect(app.traffic).toEqual({ v1: 100 });
  });

  it('undo goes to the stable revision, and not past it, from a template that nobody has seen', async () => {
    const app = await anUpdate(canary());
    app.world.isWatchDown = true;
    app.setImage('v3');
    await towpath(app.world, 'undo web');
    expect(image(app)).toBe('v2');
  });
});

describe('undo', () => {
  it('goes to the stable revision, and not to one that was abandoned', async () => {
    const app = await anUpdate(canary(steps));
    await deploy(app, 'v3');
    await towpath(app.world, 'undo web');
    await wait(app);

    expect([app.status.phase, app.sizes, app.replicaSets.length]).toEqual(['Healthy', { v1: 4 }, 3]);
  });

  it.each([
    ['in mid-update, at once', () => anUpdate(canary(steps)), 0],
    ['in mid-update, while pods are starting', () => anUpdate(canary(steps)), 0.1],
    ['after an update, at once', () => anUpdate(canary()), 0],
  ])('is not undone by a repeat %s', async (_, arrange, seconds) => {
    const app = await arrange();
    await towpath(app.world, 'undo web');
    await app.world.run(seconds);

    expect(await towpath(app.world, 'undo web')).toMatchObject({
      code: 0,
      out: expect.stringContaining('on its way back'),
    });
    await wait(app);
    expect(app.sizes).toEqual({ v1: 4 });
  });

  it('leaves out what the controller added to the template', async () => {
    const antiAffinity = { requiredDuringSchedulingIgnoredDuringExecution: {} };
    const app = await anUpdate(
      canary(steps, { antiAffinity, canaryMetadata: { labels: { role: 'canary' } } }),
    );
    await deploy(app, 'v3');
    await towpath(app.world, 'undo web --to-revision 2');
    await wait(app);

    const { metadata, spec } = app.rollout.spec.template;
    expect([metadata, spec.affinity, image(app)]).toEqual([{ labels: { app: 'web' } }, undefined, 'v2']);
    expect(app.replicaSets).toHaveLength(3);
  });

  it('changes the Deployment that a workloadRef names', async () => {
    const world = aWorld();
    const spec = { replicas: 0, selector: { matchLabels: { app: 'web' } }, template: templateFor('v1') };
    world.store.create(kinds.deployment, { metadata: { name: 'web', namespace: 'shop' }, spec });
    const app = await aRollout(
      canary(),
      { workloadRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' } },
      world,
    );
    world.store.merge(named(kinds.deployment), { spec: { template: templateFor('v2') } });
    await world.resync();
    await wait(app);

    expect((await towpath(world, 'undo web')).out).toContain('Deployment web back to revision 1 (v1)');
    expect(world.store.get(named(kinds.deployment)).spec.template.spec.containers[0].image).toBe('v1');
  });
});

it("refuses to abort a Rollout's analysis run, which would pass the step", async () => {
  const world = new World({ seed: 1, watch: 20, replicaSetSync: 20, podStart: 200 }, installJudges);
  const app = new JudgedApp(world, { strategy: canary([weight(25), { analysis: check }]) });
  await wait(app);
  await deploy(app, 'v2');
  const ran = await towpath(world, `abort ar/${app.runs[0].metadata.name}`);

  expect(ran).toMatchObject({ code: 3, err: expect.stringContaining('it belongs to rollout/web') });
  expect(app.runs[0].spec.terminate).toBeUndefined();
});

it('warns that an abort waits for an invalid spec', async () => {
  const app = await anUpdate(canary(steps));
  await edit(app, { strategy: canary([weight(200)]) });
  expect((await towpath(app.world, 'abort web')).err).toContain('waits until that is mended');
});

it.each([
  [
    new KubeError(403, 'rollouts/status is forbidden'),
    'The API server refused: rollouts/status is forbidden',
  ],
  [
    new ConnectionError('No usable answer'),
    'No usable answer. The command may have got through, so look before you repeat it.',
  ],
])('says what became of a write that failed with %p', async (error, message) => {
  const { world } = await anUpdate(canary(steps));
  const kube = () => ({ mergePatch: () => Promise.reject(error) });
  expect(await towpath(world, 'abort web', { kube })).toMatchObject({ code: 1, err: `${message}\n` });
});
