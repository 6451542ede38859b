import { numaflowKinds } from '../../../shared/api/numaplane/kinds.ts';
import { kinds } from '../../../shared/kube/kinds.ts';
import { controllerReference, isControlledBy, type Kind, timestamp } from '../../../shared/kube/object.ts';
import { difference } from '../../../shared/runtime/writes.ts';

/*
 * What the stand-in for Numaflow does next. It moves no messages. A name's beginning chooses a behaviour:
 *
 *   JetStream version   bad…      the service fails
 *                       slow…     it never becomes healthy
 *   UDF image           invalid…  the pipeline fails
 *                       bad…      its pods are never ready, and it cannot drain
 *                       stuck…    it is healthy, but cannot drain
 *
 * A pipeline's `status.backlog`, which Numaflow does not have, says whether its buffers hold data.
 */

export const watched = {
  services: numaflowKinds.service,
  pipelines: numaflowKinds.pipeline,
  vertices: numaflowKinds.vertex,
  statefulSets: kinds.statefulSet,
  pods: kinds.pod,
};

export type Sight = Record<keyof typeof watched, any[]>;

export type Move = { kind: Kind; object: any } & (
  { op: 'create' | 'delete' } | { op: 'patch'; patch: object; subresource?: 'status' }
);

const FINALIZER = 'numaflow.numaproj.io/controller';
const PAUSED_AT = 'numaflow.numaproj.io/pause-timestamp';
const LABEL = 'numaflow.numaproj.io/';

export const nextMoves = (sight: Sight, now: Date): Move[] => [
  ...sight.services.flatMap((service) => runService(sight, service)),
  ...sight.pipelines.flatMap((pipeline) => runPipeline(sight, pipeline, now)),
  ...sight.vertices.flatMap((vertex) => runVertex(sight, vertex)),
];

/** When the next pause runs out of time, in epoch milliseconds. */
export const nextDeadline = ({ pipelines }: Sight): number =>
  Math.min(
    ...pipelines
      .filter(({ status }) => status?.phase === 'Pausing')
      .map((each) => deadlineOf(each) || Infinity),
  );

const deadlineOf = ({ metadata, spec }: any): number =>
  Date.parse(metadata.annotations?.[PAUSED_AT]) + (spec.lifecycle?.pauseGracePeriodSeconds ?? 30) * 1000;

function change(kind: Kind, object: any, field: 'spec' | 'status', value: object): Move[] {
  const changed = difference(object[field] ?? {}, value);
  const subresource = field === 'status' ? field : undefined;
  return changed ? [{ op: 'patch', kind, object, patch: { [field]: changed }, subresource }] : [];
}

const setMetadata = (kind: Kind, object: any, metadata: object): Move[] => [
  { op: 'patch', kind, object, patch: { metadata } },
];

function keepFinalizer(kind: Kind, object: any, isWanted: boolean): Move[] {
  const { finalizers = [] } = object.metadata;
  if (finalizers.includes(FINALIZER) === isWanted) return [];
  const others = finalizers.filter((each: string) => each !== FINALIZER);
  return setMetadata(kind, object, { finalizers: isWanted ? [...others, FINALIZER] : others });
}

const partOf = (kind: Kind, owner: any, suffix: string, labels: object) => ({
  name: `${owner.metadata.name}-${suffix}`,
  namespace: owner.metadata.namespace,
  labels,
  ownerReferences: [controllerReference(kind, owner)],
});

const health = (type: string, reason?: string) => [
  { type, status: reason ? 'False' : 'True', reason: reason ?? 'Successful' },
];

const isObserved = ({ metadata, status }: any) => status?.observedGeneration === metadata.generation;

const uses = (pipeline: any, { metadata: { namespace, name } }: any) =>
  pipeline.metadata.namespace === namespace && pipeline.spec.interStepBufferServiceName === name;

/** One server, whatever the spec asks. The cluster's own controller runs the StatefulSet. */
function runService({ pipelines, statefulSets }: Sight, service: any): Move[] {
  const kind = numaflowKinds.service;
  const { name, generation, deletionTimestamp } = service.metadata;
  if (deletionTimestamp)
    return pipelines.some((each) => uses(each, service)) ? [] : keepFinalizer(kind, service, false);
  const report = (phase: string, reason?: string) => [
    ...keepFinalizer(kind, service, true),
    ...change(kind, service, 'status', {
      phase,
      observedGeneration: generation,
      conditions: health('ChildrenResourcesHealthy', reason),
    }),
  ];
  const { version = '' } = service.spec.jetstream ?? {};
  if (version.startsWith('bad')) return report('Failed', 'UnsupportedVersion');

  const labels = { 'app.kubernetes.io/component': 'isbsvc', [`${LABEL}isbsvc-name`]: name };
  const annotations = { generation: String(generation) };
  const servers = statefulSets.find((each) => isControlledBy(each, service));
  if (!servers) {
    const template = {
      metadata: { labels, annotations },
      spec: { containers: [{ name: 'main', image: 'nats' }] },
    };
    const spec = { replicas: 1, selector: { matchLabels: labels }, template };
    const object = { metadata: partOf(kind, service, 'js', labels), spec };
    return [{ op: 'create', kind: kinds.statefulSet, object }, ...report('Running', 'GetStatefulSetFailed')];
  }
  if (servers.spec.template.metadata.annotations.generation !== annotations.generation) {
    const patch = { spec: { template: { metadata: { annotations } } } };
    return [
      { op: 'patch', kind: kinds.statefulSet, object: servers, patch },
      ...report('Running', 'Progressing'),
    ];
  }
  const isUp =
    isObserved(servers) && servers.status.updatedReplicas === 1 && servers.status.readyReplicas === 1;
  return report('Running', isUp && !version.startsWith('slow') ? undefined : 'Unavailable');
}

const hasImage = (vertices: any[], pattern: RegExp) =>
  vertices.some(({ udf }) => pattern.test(udf?.container?.image ?? ''));

function podsFor({ lifecycle, replicas = 1, scale = {} }: any): number {
  if (lifecycle?.desiredPhase === 'Paused') return 0;
  return scale.disabled ? replicas : Math.min(Math.max(replicas, scale.min ?? 0), scale.max ?? 50);
}

function runPipeline(sight: Sight, pipeline: any, now: Date): Move[] {
  const kind = numaflowKinds.pipeline;
  const { metadata, spec, status = {} } = pipeline;
  if (metadata.deletionTimestamp) return keepFinalizer(kind, pipeline, false);
  const report = (changes: object) => [
    ...keepFinalizer(kind, pipeline, true),
    ...change(kind, pipeline, 'status', { ...status, observedGeneration: metadata.generation, ...changes }),
  ];
  const service = sight.services.find((each) => uses(pipeline, each));
  if (service?.status?.conditions[0].status !== 'True' || hasImage(spec.vertices, /^invalid/))
    return report({ phase: 'Failed' });

  const live = sight.vertices.filter((vertex) => isControlledBy(vertex, pipeline));
  const { moves, ...lifecycle } = pauseOrResume(pipeline, live, now);
  const updates = keepVertices(pipeline, live, lifecycle.phase);
  const isUpdating = updates.length > 0 || !live.every(isObserved);
  const isShort = live.some((vertex) => vertex.status?.readyReplicas < vertex.status?.desiredReplicas);
  const ailment =
    isUpdating || isShort
      ? hasImage(spec.vertices, /^bad/)
        ? 'CrashLoopBackOff'
        : 'Progressing'
      : undefined;
  const isIngesting =
    lifecycle.phase === 'Running' &&
    spec.vertices.some((vertex: any) => vertex.source && podsFor(vertex) > 0);
  const backlog = isIngesting || (Boolean(status.backlog) && !lifecycle.drainedOnPause);
  return [
    ...updates,
    ...moves,
    ...report({ ...lifecycle, backlog, conditions: health('VerticesHealthy', ailment) }),
  ];
}

function pauseOrResume(pipeline: any, vertices: any[], now: Date) {
  const { metadata, spec, status = {} } = pipeline;
  const stamp = (time: string | null) =>
    setMetadata(numaflowKinds.pipeline, pipeline, { annotations: { [PAUSED_AT]: time } });
  const hasBegun = metadata.annotations?.[PAUSED_AT];
  if (spec.lifecycle?.desiredPhase !== 'Paused')
    return { phase: 'Running', drainedOnPause: undefined, moves: hasBegun ? stamp(null) : [] };
  if (!hasBegun) return { phase: 'Pausing', moves: stamp(timestamp(now)) };
  if (status.phase === 'Paused') return { phase: 'Paused', drainedOnPause: status.drainedOnPause, moves: [] };

  const canWork =
    !hasImage(spec.vertices, /^(bad|stuck)/) &&
    vertices.every((vertex) => vertex.spec.source || podsFor(vertex.spec) > 0);
  if (!status.backlog || canWork) return { phase: 'Paused', drainedOnPause: true, moves: [] };
  return { phase: now.getTime() >= deadlineOf(pipeline) ? 'Paused' : 'Pausing', moves: [] };
}

/** Sources stop as a pause begins, and the rest as it ends. `replicas` is the autoscaler's, and is left alone. */
function keepVertices(pipeline: any, live: any[], phase: string): Move[] {
  const kind = numaflowKinds.vertex;
  const names = pipeline.spec.vertices.map(({ name }: any) => name);
  const removals = live
    .filter(({ spec }) => !names.includes(spec.name))
    .map((object): Move => ({ op: 'delete', kind, object }));
  const updates = pipeline.spec.vertices.flatMap((vertex: any): Move[] => {
    const isPaused = phase === 'Paused' || (phase === 'Pausing' && vertex.source);
    const spec = { ...vertex, lifecycle: { desiredPhase: isPaused ? 'Paused' : 'Running' } };
    const object = live.find((each) => each.spec.name === vertex.name);
    if (object) return change(kind, object, 'spec', { ...spec, replicas: object.spec.replicas });
    const labels = {
      [`${LABEL}pipeline-name`]: pipeline.metadata.name,
      [`${LABEL}vertex-name`]: vertex.name,
    };
    return [
      {
        op: 'create',
        kind,
        object: { metadata: partOf(numaflowKinds.pipeline, pipeline, vertex.name, labels), spec },
      },
    ];
  });
  return [...removals, ...updates];
}

function runVertex({ pods }: Sight, vertex: any): Move[] {
  const { metadata, spec } = vertex;
  const desiredReplicas = podsFor(spec);
  const live = pods.filter((pod) => isControlledBy(pod, vertex));
  const wanted = Array.from({ length: desiredReplicas }, (_, n) =>
    partOf(numaflowKinds.vertex, vertex, String(n), metadata.labels),
  );
  const missing = wanted.filter(({ name }) => !live.some((pod) => pod.metadata.name === name));
  const surplus = live.filter(
    (pod) => !pod.metadata.deletionTimestamp && !wanted.some(({ name }) => pod.metadata.name === name),
  );
  const podSpec = { containers: [{ name: 'main', image: 'numaflow' }], terminationGracePeriodSeconds: 0 };
  const readyReplicas = hasImage([spec], /^bad/) ? 0 : desiredReplicas;
  return [
    ...missing.map((each): Move => ({
      op: 'create',
      kind: kinds.pod,
      object: { metadata: each, spec: podSpec },
    })),
    ...surplus.map((object): Move => ({ op: 'delete', kind: kinds.pod, object })),
    ...change(numaflowKinds.vertex, vertex, 'status', {
      observedGeneration: metadata.generation,
      desiredReplicas,
      readyReplicas,
    }),
  ];
}
