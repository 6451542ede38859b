import { argoKinds } from '../../../shared/api/argo/kinds.ts';
import { ARGO_LEASE } from '../../../shared/delivery/rival.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { controllerReference, timestamp } from '../../../shared/kube/object.ts';
import { aTemplate } from '../../support/experiments.ts';
import { canaryRollout } from '../../support/rollouts.ts';
import { HASH, livePods, untilEvent, untilPods } from '../../support/versions.ts';
import { cluster } from './sandbox.ts';

const create = (kind: any, name: string, { metadata = {}, ...rest }: any) =>
  cluster.kube.create<any>(kind, { metadata: { name, namespace: cluster.namespace, ...metadata }, ...rest });

const untilPhase = (name: string, phase: string) =>
  cluster.until(`Experiment ${name} is ${phase}`, async () => {
    const { status } = await cluster.get(argoKinds.experiment, name);
    return status?.phase === phase && status;
  });

const untilNoServices = () =>
  cluster.until('the Services are gone', async () => (await cluster.list(kinds.service)).length === 0);

const withPod = (container: object) => ({
  template: { metadata: { labels: { app: 'shop' } }, spec: { containers: [{ name: 'app', ...container }] } },
});

describe('an Experiment', () => {
  it('runs the example to its verdict, cleans up, and runs it again on retry', async () => {
    await cluster.applyFile('examples/experiment.yaml');
    const { analysisRuns } = await untilPhase('shop', 'Successful');
    expect(analysisRuns).toMatchObject([{ analysisRun: 'shop-compare', phase: 'Successful' }]);
    const [job] = await cluster.list(kinds.job);
    expect(job.spec.template.spec.containers[0].args).toEqual([
      'http://shop-baseline:8080',
      'http://shop-candidate:8080',
    ]);
    await untilNoServices();
    await untilPods(cluster, {}, 'app=shop-trial');

    await cluster.patch(argoKinds.experiment, 'shop', { status: null });
    expect((await untilPhase('shop', 'Successful')).analysisRuns).toMatchObject([
      { analysisRun: 'shop-compare.1' },
    ]);
  });

  it('ends by its timers: the duration, and the progress deadline', async () => {
    const stuck = [aTemplate('a', withPod({ image: 'shop:v1-unready' }))];
    await create(argoKinds.experiment, 'timed', { spec: { templates: [aTemplate('a')], duration: '2s' } });
    await create(argoKinds.experiment, 'stuck', { spec: { templates: stuck, progressDeadlineSeconds: 2 } });

    expect((await untilPhase('timed', 'Successful')).availableAt).toBeDefined();
    expect((await untilPhase('stuck', 'Failed')).message).toContain('no progress for 2 seconds');
    await untilEvent(cluster, 'TemplateFailed');
  });

  it("passes on the API server's objection to a pod", async () => {
    await create(argoKinds.experiment, 'bad', { spec: { templates: [aTemplate('a', withPod({}))] } });
    expect((await untilPhase('bad', 'Error')).message).toContain('containers[0].image: Required value');
  });

  it('keeps its pods until its Rollout stops naming the Service, and is woken by that', async () => {
    // An invalid Rollout's weights are left as they are, so the test can set them.
    const { spec } = canaryRollout('shop', { replicas: 0 });
    const rollout = await create(argoKinds.rollout, 'shop', { spec: { ...spec, strategy: {} } });
    await cluster.untilRollout('shop', { phase: 'Degraded' });
    const route = (additional: object[] | null) => {
      const weights = { canary: { weight: 0 }, stable: { weight: 90 }, additional };
      return cluster.patch(argoKinds.rollout, 'shop', { status: { canary: { weights } } }, 'status');
    };
    const pod = withPod({ image: 'shop:v2', ports: [{ containerPort: 80 }, { containerPort: 81 }] });
    await create(argoKinds.experiment, 'step', {
      metadata: { ownerReferences: [controllerReference(argoKinds.rollout, rollout)] },
      spec: { templates: [aTemplate('a', { service: {}, ...pod })], scaleDownDelaySeconds: 0 },
    });
    const [{ serviceName, podTemplateHash }] = (await untilPhase('step', 'Running')).templateStatuses;
    await route([{ weight: 10, serviceName, podTemplateHash }]);

    await cluster.patch(argoKinds.experiment, 'step', { spec: { terminate: true } });
    await cluster.until('it waits', () => JSON.stringify(cluster.logs).includes('to stop sending traffic'));
    expect(await livePods(cluster, `${HASH}=${podTemplateHash}`)).toHaveLength(1);

    await route(null);
    await untilNoServices();
    await untilPods(cluster, {});
  });

  it('stands back while Argo runs, then takes its Experiment over with the same pods', async () => {
    const lease = (leaseDurationSeconds: number) => ({
      spec: {
        holderIdentity: 'argo',
        leaseDurationSeconds,
        renewTime: new Date().toISOString().replace('Z', '000Z'),
      },
    });
    await create(kinds.lease, ARGO_LEASE, lease(600));
    const template = aTemplate('a', { service: {} });
    const availableAt = timestamp(new Date());
    const experiment = await create(argoKinds.experiment, 'begun', {
      spec: { templates: [template], duration: '1h' },
      status: { phase: 'Running', availableAt },
    });
    const labels = { app: 'shop', [HASH]: 'argo5c46c48' };
    const metadata = {
      annotations: { 'experiment.argoproj.io/name': 'begun', 'experiment.argoproj.io/template-name': 'a' },
      ownerReferences: [controllerReference(argoKinds.experiment, experiment)],
    };
    await create(kinds.replicaSet, 'begun-a', {
      metadata: { ...metadata, labels },
      spec: {
        replicas: 1,
        selector: { matchLabels: labels },
        template: { ...template.template, metadata: { labels } },
      },
    });
    await create(kinds.service, 'begun-a', { metadata, spec: { selector: labels, ports: [{ port: 80 }] } });
    await cluster.until(
      'the pod is available',
      async () => (await cluster.get(kinds.replicaSet, 'begun-a')).status.availableReplicas,
    );
    await cluster.until('the log says why', () =>
      JSON.stringify(cluster.logs).includes('stop renewing Lease'),
    );
    const whatServes = async () => [
      (await livePods(cluster)).map((pod) => pod.metadata.uid),
      (await cluster.list(kinds.replicaSet)).map((each) => each.metadata.generation),
      (await cluster.list(kinds.service)).map((each) => each.metadata.resourceVersion),
    ];
    const before = await whatServes();
    expect(await cluster.get(argoKinds.experiment, 'begun')).toEqual(experiment);

    await cluster.patch(kinds.lease, ARGO_LEASE, lease(1));
    await cluster.runner.fire('resync', { event: { spreadSeconds: 0 } });

    await untilEvent(cluster, 'TemplateRunning');
    expect((await cluster.get(argoKinds.experiment, 'begun')).status).toMatchObject({
      phase: 'Running',
      availableAt,
      templateStatuses: [{ serviceName: 'begun-a', podTemplateHash: 'argo5c46c48' }],
    });
    expect(await whatServes()).toEqual(before);
  });
});
