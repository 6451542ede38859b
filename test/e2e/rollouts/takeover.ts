import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { ARGO_LEASE } from '../../../shared/delivery/rival.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { controllerReference, timestamp } from '../../../shared/kube/object.ts';
import { canaryRollout, QUICK_SETTLING } from '../../support/rollouts.ts';
import { HASH, livePods, selectedBy, untilPods } from '../../support/versions.ts';
import { cluster } from './sandbox.ts';

const steps = [{ setWeight: 20 }, { pause: {} }];
/** What Argo Rollouts computes for those steps. */
const STEP_HASH = '54649b9f5c';
const ACTION = 'alb.ingress.kubernetes.io/actions.shop-stable';
const managed = { 'argo-rollouts.argoproj.io/managed-by-rollouts': 'shop' };

const create = (kind: any, name: string, { metadata = {}, ...rest }: any) =>
  cluster.kube.create<any>(kind, { metadata: { name, namespace: cluster.namespace, ...metadata }, ...rest });

/** Argo is running for as long as its Lease says so. */
const renewedLease = (leaseDurationSeconds: number) => ({
  spec: {
    holderIdentity: 'argo',
    leaseDurationSeconds,
    renewTime: new Date().toISOString().replace('Z', '000Z'),
  },
});

/** Everything that Argo leaves behind for a canary paused at 20%, under hashes that we would never compute. */
async function pausedUnderArgo(mutate = (podSpec: object) => podSpec) {
  const { spec } = canaryRollout('shop', { replicas: 5, image: 'shop:v2' });
  const trafficRouting = { alb: { ingress: 'shop', servicePort: 80 } };
  const canary = { steps, stableService: 'shop-stable', canaryService: 'shop-canary', trafficRouting };
  const rollout = await create(argoKinds.rollout, 'shop', {
    metadata: { annotations: { 'rollout.argoproj.io/revision': '2', ...QUICK_SETTLING } },
    spec: { ...spec, strategy: { canary } },
  });

  const versions = [
    { revision: 1, hash: 'old5c46c48', service: 'shop-stable', replicas: 5, weight: 80 },
    { revision: 2, hash: 'new76bbb58', service: 'shop-canary', replicas: 1, weight: 20 },
  ];
  for (const { revision, hash, service, replicas } of versions) {
    const labels = { app: 'shop', [HASH]: hash };
    const annotations = {
      'rollout.argoproj.io/revision': `${revision}`,
      'rollout.argoproj.io/desired-replicas': '5',
    };
    const podSpec = mutate({ containers: [{ name: 'app', image: `shop:v${revision}` }] });
    await create(kinds.replicaSet, `shop-${hash}`, {
      metadata: { labels, annotations, ownerReferences: [controllerReference(argoKinds.rollout, rollout)] },
      spec: {
        replicas,
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: podSpec },
      },
    });
    await create(kinds.service, service, {
      metadata: { annotations: managed },
      spec: { selector: labels, ports: [{ port: 80 }] },
    });
  }

  const TargetGroups = versions
    .toReversed()
    .map(({ service, weight }) => ({ ServiceName: service, ServicePort: '80', Weight: weight }));
  const backend = { service: { name: 'shop-stable', port: { name: 'use-annotation' } } };
  await create(kinds.ingress, 'shop', {
    metadata: {
      annotations: {
        [ACTION]: JSON.stringify({ Type: 'forward', ForwardConfig: { TargetGroups } }),
        'rollouts.argoproj.io/managed-alb-annotations': JSON.stringify({ shop: [ACTION] }),
      },
    },
    spec: {
      ingressClassName: 'alb',
      rules: [{ http: { paths: [{ path: '/', pathType: 'Prefix', backend }] } }],
    },
  });

  const status = {
    observedGeneration: '1',
    stableRS: versions[0].hash,
    currentPodHash: versions[1].hash,
    currentStepHash: STEP_HASH,
    currentStepIndex: 1,
    controllerPause: true,
    pauseConditions: [{ reason: 'CanaryPauseStep', startTime: timestamp(new Date()) }],
  };
  await cluster.patch(argoKinds.rollout, 'shop', { status }, 'status');
  await cluster.until('every pod is available', async () =>
    (await cluster.list(kinds.replicaSet)).every(
      (each) => each.status.availableReplicas === each.spec.replicas,
    ),
  );
  return status;
}

const whatServes = async () => ({
  pods: (await livePods(cluster)).map((pod) => pod.metadata.uid),
  ingress: (await cluster.get(kinds.ingress, 'shop')).metadata.resourceVersion,
  services: (await cluster.list(kinds.service)).map((service) => service.metadata.resourceVersion),
  replicaSets: (await cluster.list(kinds.replicaSet)).map(({ metadata }) => [
    metadata.name,
    metadata.generation,
  ]),
});

const ourWrites = async () =>
  (await cluster.sandbox.requests()).filter(
    ({ user, objectRef, verb }) =>
      user.username.startsWith('towpath:') &&
      objectRef?.namespace === cluster.namespace &&
      !['get', 'list', 'watch'].includes(verb),
  );

async function stopArgo() {
  await cluster.patch(kinds.lease, ARGO_LEASE, renewedLease(1));
  await cluster.runner.fire('resync', { event: { spreadSeconds: 0 } });
}

describe('taking over from Argo', () => {
  beforeEach(() => create(kinds.lease, ARGO_LEASE, renewedLease(600)));
  afterEach(() => cluster.kube.delete({ kind: kinds.lease, namespace: cluster.namespace, name: ARGO_LEASE }));

  it('writes nothing while Argo runs, then carries on from its step with the same pods and weights', async () => {
    const left = await pausedUnderArgo();
    const before = await whatServes();
    await cluster.until('the log says why', () =>
      JSON.stringify(cluster.logs).includes('stop renewing Lease'),
    );
    expect(await ourWrites()).toEqual([]);

    await stopArgo();

    const { status } = await cluster.untilRollout('shop', { phase: 'Paused' });
    expect(status).toMatchObject({ ...left, canary: { weights: { canary: { weight: 20 } } } });
    expect(await whatServes()).toEqual(before);
    await cluster.until('our writes are in the audit log', async () => (await ourWrites()).length > 0);

    await cluster.argo.promote('shop');
    await cluster.untilRollout('shop', { phase: 'Healthy', stableRS: left.currentPodHash });
    await cluster.until(
      'the stable Service has moved',
      async () => (await selectedBy(cluster, 'shop-stable')) === 'v2',
    );
    await untilPods(cluster, { v2: 5 }, `${HASH}=${left.currentPodHash}`);
  });

  it('recognises a ReplicaSet that admission changed when it was created', async () => {
    const left = await pausedUnderArgo((podSpec) => ({ ...podSpec, nodeSelector: { pool: 'injected' } }));
    const before = await whatServes();

    await stopArgo();

    await cluster.untilRollout('shop', {
      phase: 'Paused',
      currentPodHash: left.currentPodHash,
      currentStepIndex: 1,
    });
    expect(await whatServes()).toEqual(before);
  });
});
