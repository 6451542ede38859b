import { kinds } from '../../shared/kube/kinds.ts';
import { targetGroupBindingKinds } from '../../shared/traffic/target-group-binding.ts';
import { balancerArn, groupArn, hostnameOf, startElb } from '../support/elb.ts';
import { useSandbox } from '../support/sandbox.ts';
import { albWeights, selectedHash } from '../e2e/routers/ingress-scenarios.ts';
import { quickExample } from '../e2e/routers/scenario.ts';
import { schemalessCrd } from '../support/schemaless-crd.ts';

const SERVICES = ['shop-stable', 'shop-canary'];
const bindingKind = targetGroupBindingKinds[0]!;

const elb = await startElb();
afterAll(() => elb.stop());
// The user's own settings, which differ from those that the embedded services go by.
Object.assign(process.env, {
  AWS_ACCESS_KEY_ID: 'users-key',
  AWS_REGION: 'eu-west-1',
  AWS_ENDPOINT_URL_ELASTIC_LOAD_BALANCING_V2: elb.url,
});
const cluster = useSandbox({ verifyTargetGroups: true, crds: [schemalessCrd(bindingKind)] });

let followsWeights = true;

/** Does the load balancer controller's work once, and leaves the stable group's targets in this state. */
async function syncLoadBalancer(stableState = 'healthy') {
  if (followsWeights) elb.account.balancers = { shop: [[await albWeights(cluster, 'shop-stable')]] };
  for (const service of SERVICES) {
    const hash = await selectedHash(cluster, service);
    const pods = await cluster.list(kinds.pod, `rollouts-pod-template-hash=${hash}`);
    const state = service === 'shop-stable' ? stableState : 'healthy';
    elb.account.groups[service] = {
      resource: `${cluster.namespace}/shop-${service}:80`,
      targets: pods.map(({ status }) => ({ ip: status.podIP, port: 8080, state })),
    };
  }
}

/** Keeps the load balancer in step until the condition holds, and looks again sooner than the timer would. */
const syncUntil = (description: string, condition: () => unknown, stableState?: string) =>
  cluster.until(description, async () => {
    await syncLoadBalancer(stableState);
    await cluster.patch(kinds.ingress, 'shop', { metadata: { labels: { synced: String(Date.now()) } } });
    return condition();
  });

it('moves weight to the stable target group only once it has healthy targets', async () => {
  const statusNow = async () => (await cluster.untilRollout('shop', {})).status;
  const hasSaid = (text: string) => cluster.logs.some((line) => JSON.stringify(line).includes(text));
  await cluster.apply(...quickExample('examples/routers/alb.yaml'));
  const loadBalancer = { ingress: [{ hostname: hostnameOf('shop') }] };
  await cluster.patch(kinds.ingress, 'shop', { status: { loadBalancer } }, 'status');
  for (const name of SERVICES) {
    const spec = { targetType: 'ip', targetGroupARN: groupArn(name), serviceRef: { name, port: 80 } };
    await cluster.kube.create(bindingKind, { metadata: { name, namespace: cluster.namespace }, spec });
  }
  await syncUntil('the first release is healthy', async () => (await statusNow()).phase === 'Healthy');
  const { stableRS: first } = await statusNow();

  followsWeights = false;
  await cluster.argo.setImage('shop', 'shop:v2');
  await syncUntil('the step waits for its weight', () => hasSaid('has shop-canary at 0, not 25'));
  expect(await statusNow()).toMatchObject({ currentStepIndex: 0, canary: { weights: { verified: false } } });
  followsWeights = true;
  await syncUntil('the first pause', async () => (await statusNow()).phase === 'Paused');
  expect((await statusNow()).alb.loadBalancer.arn).toBe(balancerArn('shop'));
  await cluster.argo.promote('shop');
  await syncUntil('the last pause', async () => {
    const { phase, currentStepIndex } = await statusNow();
    return phase === 'Paused' && currentStepIndex === 4;
  });

  await cluster.argo.promote('shop');
  await syncUntil('the new targets are found wanting', () => hasSaid('the rest are initial'), 'initial');
  expect(await selectedHash(cluster, 'shop-stable')).not.toBe(first);
  expect(await albWeights(cluster, 'shop-stable')).toEqual({ 'shop-canary': 100, 'shop-stable': 0 });
  const old = await cluster.get(kinds.replicaSet, `shop-${first}`);
  expect(old.metadata.annotations['scale-down-deadline']).toBeUndefined();

  await syncUntil(
    'the weight returns',
    async () => (await albWeights(cluster, 'shop-stable'))['shop-stable'] === 100,
  );
  expect(elb.requests.at(-1)!.headers.authorization).toMatch(/Credential=users-key\/\d+\/eu-west-1\//);
});
