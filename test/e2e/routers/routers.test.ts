import { isDeepStrictEqual } from 'node:util';
import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { istioKinds } from '../../../shared/traffic/routers/istio/objects.ts';
import { type Harness, useSandbox } from '../../support/sandbox.ts';
import {
  albBackends,
  albWeights,
  ingressKinds,
  ingressScenarios,
  selectedHash,
} from './ingress-scenarios.ts';
import { meshKinds, meshScenarios } from './mesh-scenarios.ts';
import { schemalessCrd } from '../../support/schemaless-crd.ts';
import { inOwnNamespace, quickExample, runScenario } from './scenario.ts';

const shared = useSandbox({ crds: [...ingressKinds, ...meshKinds].map(schemalessCrd) });

it.concurrent.each(Object.entries({ ...ingressScenarios, ...meshScenarios }))(
  '%s follows an update, a drift, a promotion and an abort',
  (_, scenario) => runScenario(shared, scenario),
  // Five at once can take minutes on a busy machine. Each wait has its own, shorter limit.
  300_000,
);

async function started(namespace: string, example: string): Promise<Harness> {
  const cluster = await inOwnNamespace(shared, namespace);
  await cluster.apply(...quickExample(`examples/routers/${example}.yaml`));
  await cluster.untilRollout('shop', { phase: 'Healthy' });
  return cluster;
}

const untilReleased = (cluster: Harness, service: string) =>
  cluster.until(`Service ${service} is released`, async () => !(await selectedHash(cluster, service)));

it.concurrent('releases the Services and the ALB action of a Rollout deleted in mid-update', async () => {
  const cluster = await started('deleted', 'alb');
  await cluster.argo.setImage('shop', 'shop:v2');
  await cluster.untilRollout('shop', { phase: 'Paused' });
  await cluster.until('the header route exists', async () => (await albBackends(cluster)).length === 2);

  await cluster.kubectl('delete', 'rollout', 'shop', '--cascade=orphan');
  await untilReleased(cluster, 'shop-stable');
  await untilReleased(cluster, 'shop-canary');
  expect(await albWeights(cluster, 'shop-stable')).toEqual({ 'shop-stable': 100 });
  expect(await albBackends(cluster)).toEqual(['shop-stable']);
  expect(JSON.stringify(await cluster.list(kinds.ingress))).not.toContain('managed-alb');
  expect(JSON.stringify(await cluster.list(kinds.service))).not.toContain(
    '"argo-rollouts.argoproj.io/managed',
  );
});

it.concurrent('releases what an edit stops naming, once the edit is valid', async () => {
  const cluster = await started('edited', 'alb');
  const edit = (canary: object) =>
    cluster.patch(argoKinds.rollout, 'shop', { spec: { strategy: { canary } } });

  let isHoldingBack = false;
  cluster.runner.events.on('log', ({ fields }) => {
    isHoldingBack ||=
      fields.key === 'service/Rollout/edited/shop' && /found valid/.test(String(fields.waitingFor));
  });

  await edit({ canaryService: 'mistyped' });
  await cluster.untilRollout('shop', { phase: 'Degraded' });
  await cluster.until('the service controller holds back', () => isHoldingBack);
  expect(await selectedHash(cluster, 'shop-canary')).toBeDefined();

  await edit({ canaryService: null, trafficRouting: null, steps: null });
  await untilReleased(cluster, 'shop-canary');
  await cluster.until('the action names the stable Service alone', async () =>
    isDeepStrictEqual(await albWeights(cluster, 'shop-stable'), { 'shop-stable': 100 }),
  );
  expect(await selectedHash(cluster, 'shop-stable')).toBeDefined();
});

it.concurrent("removes NGINX's canary Ingress when an edit in mid-update drops the router", async () => {
  const cluster = await started('unrouted', 'nginx');
  const ingresses = async () => (await cluster.list(kinds.ingress)).map(({ metadata }) => metadata.name);
  await cluster.argo.setImage('shop', 'shop:v2');
  const { status } = await cluster.untilRollout('shop', { phase: 'Paused' });
  expect(await ingresses()).toEqual(['shop', 'shop-shop-canary']);

  const canary = { trafficRouting: null, steps: null };
  await cluster.patch(argoKinds.rollout, 'shop', { spec: { strategy: { canary } } });
  await cluster.untilRollout('shop', { phase: 'Healthy', stableRS: status.currentPodHash });
  expect(await ingresses()).toEqual(['shop']);
  expect(await selectedHash(cluster, 'shop-stable')).toBe(status.currentPodHash);
});

it.concurrent('releases the DestinationRule of a deleted Rollout', async () => {
  const cluster = await started('subsets', 'istio-subsets');
  const isPinned = async () =>
    JSON.stringify((await cluster.get(istioKinds.destinationRule, 'shop')).spec).includes(
      'pod-template-hash',
    );
  await cluster.until('the subsets are pinned', isPinned);

  await cluster.kubectl('delete', 'rollout', 'shop');
  await cluster.until('the subsets are released', async () => !(await isPinned()));
  expect((await cluster.get(istioKinds.destinationRule, 'shop')).spec.subsets).toHaveLength(2);
});
