import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { towpathKinds } from '../../shared/api/towpath/kinds.ts';
import type { Kube } from '../../shared/kube/api.ts';
import { refTo } from '../../shared/kube/object.ts';
import { canaryRollout } from './rollouts.ts';

const AT = '2020-01-01T00:00:00Z';
const condition = (type: string, reason: string) => ({
  type,
  reason,
  status: 'True',
  message: '',
  lastTransitionTime: AT,
  lastUpdateTime: AT,
});
const progressing = (reason: string) => [condition('Progressing', reason)];

/** Stores one object in each state that the series tell apart, in a cluster where no controller runs. */
export async function storeEveryState(kube: Kube, namespace = 'default') {
  async function store(kind, object, status?: object) {
    const stored = await kube.create(kind, { ...object, metadata: { ...object.metadata, namespace } });
    if (status)
      await kube.mergePatch(
        refTo(kind, stored),
        { status },
        kind === argoKinds.rollout ? 'status' : undefined,
      );
  }
  const rollout = (name: string, status?: object, spec: object = {}) => {
    const object = canaryRollout(name, { replicas: 4 });
    return store(argoKinds.rollout, { ...object, spec: { ...object.spec, ...spec } }, status);
  };
  const routed = (trafficRouting: object) => ({ strategy: { canary: { trafficRouting } } });
  const counts = { replicas: 5, availableReplicas: 3, updatedReplicas: 2 };
  await rollout('new', undefined, { replicas: undefined });
  await rollout(
    'done',
    { ...counts, conditions: progressing('NewReplicaSetAvailable') },
    { strategy: { blueGreen: { activeService: 'a' } } },
  );
  await rollout(
    'paused',
    { conditions: progressing('RolloutPaused') },
    routed({ istio: { virtualService: { name: 'a' } } }),
  );
  await rollout(
    'aborted',
    { conditions: progressing('RolloutAborted') },
    routed({ alb: { ingress: 'a', servicePort: 80 }, nginx: { stableIngress: 'a' } }),
  );
  await rollout(
    'late',
    { conditions: progressing('ProgressDeadlineExceeded') },
    routed({ traefik: { weightedTraefikServiceName: 'a' } }),
  );
  await rollout('invalid', {
    conditions: [...progressing('RolloutPaused'), condition('InvalidSpec', 'InvalidSpec')],
  });

  const { selector, template } = canaryRollout('trial').spec;
  await store(
    argoKinds.experiment,
    { metadata: { name: 'trial' }, spec: { templates: [{ name: 'a', selector, template }] } },
    { phase: 'Running' },
  );
  const metrics = ['errors', 'latency'].map((name) => ({ name, provider: { prometheus: { query: 'up' } } }));
  const metricResults = [
    { name: 'errors', phase: 'Failed' },
    { name: 'latency', phase: 'Running', dryRun: true },
  ];
  await store(
    argoKinds.analysisRun,
    { metadata: { name: 'run' }, spec: { metrics, dryRun: [{ metricName: 'latency' }] } },
    { phase: 'Failed', metricResults },
  );

  const history = (name: string, what: string, more: object = {}, at = AT) => {
    const owner = {
      apiVersion: 'shipper.booking.com/v1alpha1',
      kind: 'Application',
      name,
      uid: name,
      controller: true,
    };
    const versions = ['old', 'v2'].map((version) => ({
      version,
      images: [],
      transitions: [
        { id: 'a', what: 'started', at: AT },
        { id: 'b', what, at },
      ],
    }));
    return store(towpathKinds.history, {
      metadata: { name: `${name}.application`, ownerReferences: [owner] },
      status: { versions, ...more },
    });
  };
  await history('app-done', 'promoted');
  await history('app-moving', 'advanced', {}, new Date().toISOString().replace(/\.\d+/, ''));
  await history('app-still', 'advanced');
  await history('app-failed', 'aborted', { state: 'failed' });
  await history('app-waiting', 'paused', { state: 'held' });
  await history('app-queued', 'held', { hold: { kind: 'Queued', source: 'a', message: 'b', liftedBy: 'c' } });
}

export async function query(
  prometheus: { url: string },
  promql: string,
): Promise<{ metric: any; value: [number, string] }[]> {
  const reply: any = await (
    await fetch(`${prometheus.url}/api/v1/query`, {
      method: 'POST',
      body: new URLSearchParams({ query: promql }),
    })
  ).json();
  if (reply.status !== 'success') throw new Error(`${promql}: ${reply.error}`);
  return reply.data.result;
}
