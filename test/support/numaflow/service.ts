import { numaflowKinds } from '../../../shared/api/numaplane/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { VERSIONS } from './manifests.ts';
import {
  change,
  condition,
  type Fault,
  isObserved,
  keepFinalizer,
  type Move,
  NF,
  ownedBy,
  partOf,
  serviceOf,
  type Sight,
} from './moves.ts';

/** One server, whatever the spec asks. The cluster's own controller runs the StatefulSet. */
export function runService(sight: Sight, service: any): Move[] {
  const kind = numaflowKinds.service;
  const { name, generation, deletionTimestamp } = service.metadata;
  if (deletionTimestamp) {
    const isUsed = sight.pipelines.some((each) => serviceOf(sight, each) === service);
    return isUsed ? [] : keepFinalizer(kind, service, false);
  }
  const report = (phase: string, type: string, fault?: Fault) => [
    ...keepFinalizer(kind, service, true),
    ...change(kind, service, 'status', {
      phase,
      observedGeneration: generation,
      conditions: [condition(type, fault)],
    }),
  ];
  const running = (fault?: Fault) => report('Running', 'ChildrenResourcesHealthy', fault);
  const { version = '' } = service.spec.jetstream ?? {};
  if (version === VERSIONS.bad)
    return report('Failed', 'Deployed', ['JetStreamStatefulSetFailed', `there is no version "${version}"`]);

  const labels = { 'app.kubernetes.io/component': 'isbsvc', [`${NF}isbsvc-name`]: name };
  const annotations = { generation: String(generation) };
  const [servers] = ownedBy(service, sight.statefulSets);
  if (!servers) {
    const template = {
      metadata: { labels, annotations },
      spec: { containers: [{ name: 'main', image: 'nats' }] },
    };
    const spec = {
      replicas: 1,
      podManagementPolicy: 'Parallel',
      selector: { matchLabels: labels },
      template,
    };
    const object = { metadata: partOf(kind, service, `isbsvc-${name}-js`, labels), spec };
    return [
      { op: 'create', kind: kinds.statefulSet, object },
      ...running(['GetStatefulSetFailed', 'no servers yet']),
    ];
  }
  const updating = running(['Progressing', 'its servers are being updated']);
  if (servers.spec.template.metadata.annotations.generation !== annotations.generation) {
    const patch = { spec: { template: { metadata: { annotations } } } };
    return [{ op: 'patch', kind: kinds.statefulSet, object: servers, patch }, ...updating];
  }
  if (!isObserved(servers) || servers.status.updatedReplicas !== 1) return updating;
  const isUp = servers.status.readyReplicas === 1 && version !== VERSIONS.slow;
  return running(isUp ? undefined : ['Unavailable', 'a server is not ready']);
}
