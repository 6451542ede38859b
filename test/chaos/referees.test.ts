import { argoKinds } from '../../shared/api/argo/kinds.ts';
import { kusionKinds } from '../../shared/api/kusionstack/kinds.ts';
import { numaflowKinds } from '../../shared/api/numaplane/kinds.ts';
import { shipperKinds } from '../../shared/api/shipper/kinds.ts';
import { kinds } from '../../shared/kube/kinds.ts';
import type { Kind } from '../../shared/kube/object.ts';
import { HASH } from '../support/versions.ts';
import { judge, type Revision } from './history.ts';
import { kindsOfRelease } from './kinds/index.ts';

// A run that finds nothing means something only if these would have objected.

const put = (kind: Kind, name: string, { metadata = {}, ...rest }: any = {}): Revision => ({
  kind,
  isDeleted: false,
  object: { metadata: { name, generation: 1, labels: {}, ...metadata }, ...rest },
});
const gone = (revision: Revision): Revision => ({ ...revision, isDeleted: true });

const pods = (tag: string, count: number) =>
  Array.from({ length: count }, (_, n) =>
    put(kinds.pod, `${tag}-${n}`, {
      metadata: { labels: { [HASH]: tag, 'shipper-traffic-status': 'enabled' } },
      spec: { containers: [{ image: `shop:${tag}` }] },
      status: { conditions: [{ type: 'Ready', status: 'True' }] },
    }),
  );
const v1 = pods('v1', 4);

const rollout = (strategy: object, status: object = {}) =>
  put(argoKinds.rollout, 'web', {
    spec: { replicas: 4, strategy },
    status: { phase: 'Healthy', observedGeneration: '1', stableRS: 'v1', ...status },
  });
const active = (tag: string) => put(kinds.service, 'active', { spec: { selector: { [HASH]: tag } } });
const [blueGreen, canary] = [{ blueGreen: { activeService: 'active' } }, { canary: { maxUnavailable: 0 } }];
const overdue = { conditions: [{ message: 'ReplicaSet "web-1" made no progress for 10 seconds' }] };

const release = (name: string) =>
  put(shipperKinds.release, name, {
    spec: { environment: { values: { image: 'shop:v1' } } },
    status: { conditions: [{ type: 'Complete', status: 'True' }] },
  });

const buffer = (version: string) =>
  put(numaflowKinds.service, 'buffer', { spec: { jetstream: { version } } });
const pipeline = (image: string) =>
  put(numaflowKinds.pipeline, 'orders', {
    metadata: { uid: 'orders', labels: { 'numaplane.numaproj.io/upgrade-state': 'promoted' } },
    spec: { interStepBufferServiceName: 'buffer', vertices: [{}, { udf: { container: { image } } }] },
    status: { phase: 'Running', backlog: true },
  });

const starts: Record<string, Revision[]> = {
  'basic-canary': [...v1, rollout(canary)],
  'blue-green': [...v1, active('v1'), rollout(blueGreen)],
  application: [...v1, release('a')],
  batches: [...v1, put(kusionKinds.run, 'a')],
  progressive: [buffer('1'), pipeline('v1')],
};

it.each<[string, string, Revision[]]>([
  ['basic-canary', 'maxUnavailable holds', [gone(v1[0])]],
  ['basic-canary', 'Our own downtime never counts', [rollout(canary, overdue)]],
  [
    'basic-canary',
    'Nothing is promoted',
    [...pods('v2-doomed', 4), rollout(canary, { stableRS: 'v2-doomed' })],
  ],
  ['blue-green', 'No route without pods', [...pods('v2', 3), active('v2')]],
  ['blue-green', 'No route without pods', [gone(v1[0])]],
  ['application', 'No route without pods', [gone(v1[0])]],
  ['application', 'No traffic ahead of the steps', pods('v2-doomed', 3)],
  ['application', 'One Release for each template', [release('b')]],
  ['batches', 'Only a batch is ever down', v1.slice(1).map(gone)],
  ['batches', 'A breakpoint holds', pods('v2-doomed', 3)],
  ['batches', 'One run at a time', [put(kusionKinds.run, 'b')]],
  ['progressive', 'No pipeline is deleted undrained', [gone(pipeline('v1'))]],
  ['progressive', 'No service in use is deleted', [gone(buffer('1'))]],
  ['progressive', 'No data-loss change under a running pipeline', [buffer('2')]],
  ['progressive', 'No failed trial is promoted', [pipeline('bad')]],
])('the referee of %s objects at the revision that breaks "%s"', (name, promise, changes) => {
  const kind = kindsOfRelease.find((each) => each.name === name)!;
  const history = [...starts[name], ...changes];
  expect(judge(history.slice(0, -1), kind.referee())).toBeUndefined();
  expect(judge(history, kind.referee())).toContain(promise);
});
