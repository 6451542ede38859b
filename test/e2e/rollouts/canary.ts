import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { canaryRollout } from '../../support/rollouts.ts';
import { livePods, podExtremesDuring, tagOf, untilEvent, untilPods } from '../../support/versions.ts';
import { cluster } from './sandbox.ts';

const steps = [{ setWeight: 25 }, { pause: {} }, { setWeight: 50 }, { pause: { duration: 1 } }];

async function deploy(spec: object = {}, canary: object = {}) {
  const rollout = canaryRollout('shop', { steps });
  await cluster.apply({
    ...rollout,
    spec: { ...rollout.spec, strategy: { canary: { steps, ...canary } }, ...spec },
  });
  return cluster.untilRollout('shop', { phase: 'Healthy' });
}

async function pauseAtFirstStep(image = 'shop:v2') {
  await cluster.argo.setImage('shop', image);
  return cluster.untilRollout('shop', { phase: 'Paused', currentStepIndex: 1 });
}

const patchSpec = (spec: object) => cluster.patch(argoKinds.rollout, 'shop', { spec });

describe('a basic canary', () => {
  it('goes through its steps within the surge and unavailability limits', async () => {
    await deploy({}, { maxSurge: 1, maxUnavailable: 0 });

    const extremes = await podExtremesDuring(cluster, async () => {
      await pauseAtFirstStep();
      await untilPods(cluster, { v1: 3, v2: 1 });
      await cluster.argo.promote('shop');
      await cluster.untilRollout('shop', { phase: 'Healthy', currentStepIndex: 4 });
    });

    expect(extremes).toEqual({ fewestReady: 4, most: 5 });
    await untilPods(cluster, { v2: 4 });
    for (const reason of ['RolloutUpdated', 'ScalingReplicaSet', 'RolloutStepCompleted', 'RolloutResumed']) {
      expect((await untilEvent(cluster, reason)).involvedObject).toMatchObject({
        kind: 'Rollout',
        name: 'shop',
      });
    }
  });

  it('aborts, retries from the first step and is promoted in full', async () => {
    await deploy();
    await pauseAtFirstStep();

    await cluster.argo.abort('shop');
    const aborted = await cluster.untilRollout('shop', { phase: 'Degraded' });
    expect(aborted.status.message).toBe('RolloutAborted: Rollout aborted update to revision 2');
    await untilPods(cluster, { v1: 4 });

    await cluster.argo.retry('shop');
    await cluster.untilRollout('shop', { phase: 'Paused', currentStepIndex: 1 });
    await cluster.argo.promote('shop', { full: true });
    await cluster.untilRollout('shop', { phase: 'Healthy' });
    await untilPods(cluster, { v2: 4 });
  });

  it('follows the scale subresource while paused by hand, and while aborted', async () => {
    await deploy();
    await pauseAtFirstStep();
    await cluster.argo.pause('shop');

    await cluster.kubectl('scale', 'rollout/shop', '--replicas=8');
    await untilPods(cluster, { v1: 6, v2: 2 });
    await cluster.argo.abort('shop');
    await cluster.kubectl('scale', 'rollout/shop', '--replicas=3');
    await untilPods(cluster, { v1: 3 });

    const { status } = await cluster.untilRollout('shop', { HPAReplicas: 3 });
    expect(status.selector).toBe('app=shop');
  });

  it('aborts an update that passes its progress deadline, if asked to', async () => {
    await deploy();
    await patchSpec({ progressDeadlineSeconds: 2, progressDeadlineAbort: true });

    await cluster.argo.setImage('shop', 'shop:v2-unready');

    const { status } = await cluster.untilRollout('shop', { abort: true });
    expect(status.message).toMatch(/^RolloutAborted: .* made no progress for 2 seconds$/);
    await untilPods(cluster, { v1: 4 });
  });

  it('reuses an old ReplicaSet for an undo, and keeps history to its limit', async () => {
    await deploy({ revisionHistoryLimit: 1 }, { steps: [] });
    for (const tag of ['v2', 'v3']) {
      await cluster.argo.setImage('shop', `shop:${tag}`);
      await cluster.untilRollout('shop', { phase: 'Healthy' });
    }
    await cluster.until('v1 is pruned', async () => (await cluster.list(kinds.replicaSet)).length === 2);
    const v2 = (await cluster.list(kinds.replicaSet)).find(({ spec }) => tagOf(spec.template.spec) === 'v2');

    // An undo sends the ReplicaSet's template, with the server's defaults in it.
    await patchSpec({ template: { spec: v2.spec.template.spec } });

    await cluster.untilRollout('shop', { phase: 'Healthy', stableRS: v2.metadata.name.replace('shop-', '') });
    expect((await cluster.get(kinds.replicaSet, v2.metadata.name)).metadata.annotations).toMatchObject({
      'rollout.argoproj.io/revision': '4',
      'rollout.argoproj.io/revision-history': '2',
    });
  });
});

describe('an invalid Rollout', () => {
  it.each([
    [{ strategy: { canary: { steps: [{ setWeight: 120 }] } } }, 'steps[0].setWeight: must be from 0 to 100'],
    [{ template: { spec: { containers: [{ name: 'App!', image: 'shop:v2' }] } } }, 'containers[0].name'],
  ])('names the field, still scales, and recovers when mended: %j', async (mistake, named) => {
    const { spec } = await deploy();

    await patchSpec({ ...mistake, replicas: 5 });

    const { status } = await cluster.untilRollout('shop', { phase: 'Degraded' });
    expect(status.conditions).toContainEqual(
      expect.objectContaining({ type: 'InvalidSpec', message: expect.stringContaining(named) }),
    );
    await untilPods(cluster, { v1: 5 });
    await patchSpec(spec);
    await cluster.untilRollout('shop', { phase: 'Healthy' });
  });

  it('harms no other', async () => {
    await cluster.apply(canaryRollout('broken', { steps: [{ pause: { duration: 'soon' } }] }));
    await deploy();

    const { status } = await cluster.untilRollout('broken', { phase: 'Degraded' });
    expect(status.message).toContain('steps[0].pause.duration');
  });
});

it('releases a pod template with an unknown field, and warns until it is mended', async () => {
  await deploy();
  const setContainer = (fields: object) =>
    patchSpec({ template: { spec: { containers: [{ name: 'app', image: 'shop:v2', ...fields }] } } });
  const ignored = ({ conditions }: any) =>
    conditions.find(({ type }: any) => type === 'FieldsIgnored')?.message;

  await setContainer({ imagePulPolicy: 'Always' });
  await cluster.untilRollout('shop', { phase: 'Paused' });
  await cluster.argo.promote('shop', { full: true });
  const { status } = await cluster.untilRollout('shop', { phase: 'Healthy' });
  await untilPods(cluster, { v2: 4 });
  expect(ignored(status)).toBe(
    'spec.template.spec.containers[0].imagePulPolicy: unknown field, which has no effect',
  );
  expect(status.duration).toMatchObject({ completionStatus: 'FastPromoted' });

  await setContainer({});
  const mended = await cluster.untilRollout('shop', { phase: 'Healthy', stableRS: status.stableRS });
  expect(ignored(mended.status)).toBeUndefined();
});

describe('restartAt', () => {
  /** Creation times have whole seconds, so this is the first moment that all of the pods predate. */
  const afterCreationOf = (pods: any[]) =>
    new Date(Math.max(...pods.map((pod) => Date.parse(pod.metadata.creationTimestamp))) + 1000)
      .toISOString()
      .replace('.000', '');

  it('replaces every pod without losing one when maxUnavailable is 0', async () => {
    await deploy({ replicas: 2 }, { maxUnavailable: 0 });
    const before = await livePods(cluster);
    const restartAt = afterCreationOf(before);

    const { fewestReady } = await podExtremesDuring(cluster, async () => {
      await patchSpec({ restartAt });
      await cluster.untilRollout('shop', { phase: 'Healthy', restartedAt: restartAt });
    });

    expect(fewestReady).toBe(2);
    const names = (await livePods(cluster)).map((pod) => pod.metadata.name);
    expect(names).toHaveLength(2);
    expect(before.filter((pod) => names.includes(pod.metadata.name))).toEqual([]);
  });

  it('waits for a disruption budget', async () => {
    await deploy();
    const budget = { maxUnavailable: 0, selector: { matchLabels: { app: 'shop' } } };
    await cluster.apply({
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: { name: 'shop' },
      spec: budget,
    });
    const before = await livePods(cluster);
    const restartAt = afterCreationOf(before);

    await patchSpec({ restartAt });
    await cluster.until('an eviction is refused', () =>
      JSON.stringify(cluster.logs).includes('disruption budget.'),
    );
    expect((await livePods(cluster)).map((pod) => pod.metadata.uid)).toEqual(
      before.map((pod) => pod.metadata.uid),
    );

    await cluster.kubectl('delete', 'poddisruptionbudget', 'shop');
    await cluster.untilRollout('shop', { phase: 'Healthy', restartedAt: restartAt });
  });
});

it('labels pods by role and keeps the canary off stable nodes, without replacing a pod for either', async () => {
  await deploy(
    {},
    {
      canaryMetadata: { labels: { role: 'canary', trial: 'yes' } },
      stableMetadata: { labels: { role: 'stable' } },
      antiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: { weight: 5 } },
    },
  );
  const { status } = await pauseAtFirstStep();
  await untilPods(cluster, { v1: 3 }, 'role=stable');
  const [canary] = await livePods(cluster, 'role=canary');
  const [term] = canary.spec.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution;
  expect(term.podAffinityTerm.labelSelector.matchExpressions[0].values).toEqual([status.stableRS]);

  await cluster.argo.promote('shop', { full: true });

  await untilPods(cluster, { v2: 4 }, 'role=stable,!trial');
  expect((await livePods(cluster)).map((pod) => pod.metadata.uid)).toContain(canary.metadata.uid);
});

it('takes its template from a Deployment that is created later, and scales that down', async () => {
  const { spec, ...rollout } = canaryRollout('shop', { steps });
  const { template, selector, ...rest } = spec;
  const workloadRef = {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    name: 'legacy',
    scaleDown: 'progressively',
  };
  await cluster.apply({ ...rollout, spec: { ...rest, workloadRef } });
  const { status } = await cluster.untilRollout('shop', { phase: 'Degraded' });
  expect(status.message).toContain('spec.workloadRef: Deployment "legacy" not found');

  const deployment = { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'legacy' } };
  await cluster.apply({ ...deployment, spec: { replicas: 4, selector, template } });
  await cluster.until(
    'it is emptied',
    async () => (await cluster.get(kinds.deployment, 'legacy')).spec.replicas === 0,
  );
  await cluster.kubectl('set', 'image', 'deployment/legacy', 'app=shop:v2');

  // It may have been scaled down in one write or in several.
  const generation = String((await cluster.get(kinds.deployment, 'legacy')).metadata.generation);
  const paused = await cluster.untilRollout('shop', {
    phase: 'Paused',
    workloadObservedGeneration: generation,
  });
  expect(paused.metadata.annotations['rollout.argoproj.io/workload-generation']).toBe(generation);
  await untilPods(cluster, { v1: 3, v2: 1 });
});

it('keeps the pods of a Deployment until a Rollout with no replica count has been given enough', async () => {
  const rollout = canaryRollout('shop');
  const { selector, template, strategy } = rollout.spec;
  const legacy = { apiVersion: 'apps/v1', kind: 'Deployment' };
  const workloadRef = { ...legacy, name: 'legacy', scaleDown: 'onsuccess' };
  const size = async () => (await cluster.get(kinds.deployment, 'legacy')).spec.replicas;
  await cluster.apply(
    { ...legacy, metadata: { name: 'legacy' }, spec: { replicas: 5, selector, template } },
    { ...rollout, spec: { strategy, workloadRef, template: { spec: { containers: [] } } } },
  );
  await cluster.untilRollout('shop', { phase: 'Healthy', availableReplicas: 1 });
  expect((await untilEvent(cluster, 'FieldsIgnored')).message).toContain('legacy is not scaled down');
  expect(await size()).toBe(5);

  await patchSpec({ replicas: 5 });
  await cluster.until('it is emptied', async () => (await size()) === 0);
});
