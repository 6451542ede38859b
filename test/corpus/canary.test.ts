import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { useSandbox } from '../support/sandbox.ts';
import { untilPods } from '../support/versions.ts';
import { corpusObjects } from './corpus.ts';

const cluster = useSandbox({ controllers: ['rollout'] });

it("takes Argo's example canary, as it is published, through every step", async () => {
  const { object } = corpusObjects('argo-rollouts/examples', 'Rollout').find(
    ({ file }) => file === 'rollout-canary.yaml',
  )!;
  const { name } = object.metadata;
  await cluster.apply(object);
  await cluster.untilRollout(name, { phase: 'Healthy' });
  object.spec.template.spec.containers[0].image = 'argoproj/rollouts-demo:yellow';
  await cluster.apply(object);

  for (const yellow of [1, 2, 3, 4]) {
    await cluster.untilRollout(name, { phase: 'Paused', currentStepIndex: yellow * 2 - 1 });
    await untilPods(cluster, { blue: 5 - yellow, yellow });
    if (yellow === 1) await cluster.argo.promote(name);
  }
  await cluster.untilRollout(name, { phase: 'Healthy', currentStepIndex: 8 });
  await untilPods(cluster, { yellow: 5 });
  const { status } = await cluster.get(argoKinds.rollout, name);
  expect(status.stableRS).toBe(status.currentPodHash);
}, 240_000);
