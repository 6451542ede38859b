import { argoKinds } from '../api/argo/kinds.ts';
import { kusionKinds } from '../api/kusionstack/kinds.ts';
import { kusionAnnotations, kusionLabels } from '../api/kusionstack/names.ts';
import { progressingInfoOf } from '../api/kusionstack/progressing-info.ts';
import { shipperKinds } from '../api/shipper/kinds.ts';
import { BLOCKS_CONTROLLER } from '../delivery/blocks.ts';
import { kinds } from '../kube/kinds.ts';
import { fields, type KubeObject, type Ref } from '../kube/object.ts';
import { gatewayKinds } from '../traffic/routers/gateway-api/objects.ts';
import { accessors } from '../workloads/index.ts';
import { analysis } from './analysis.ts';
import { blockAccess, blockWatch } from './blocks.ts';
import { deliveryAccess, deliveryWatches } from './delivery.ts';
import type { Access, ControllerEntry } from './entry.ts';
import { itself, namedByAnnotation, owner, type WakeRule, type Watch } from './watch.ts';

const { rollout, run, strategy, topology } = kusionKinds;

/** The Rollout whose run is at work on the object, or the run itself if it has no Rollout. */
const atWork: WakeRule = (metadata) => {
  const info = progressingInfoOf(metadata);
  if (!info) return [];
  const { namespace } = metadata;
  return info.kind === rollout.kind && info.rollout
    ? [{ kind: rollout, namespace, name: info.rollout }]
    : [{ kind: run, namespace, name: info.rolloutID }];
};

function strategyOf({ metadata: { namespace }, spec }: KubeObject): Ref[] {
  const [name] = fields(spec, ['strategyRef']);
  return typeof name === 'string' && name ? [{ kind: strategy, namespace, name }] : [];
}

/** Commands are annotations, so a change to any may be one. */
const orders = ({ metadata }: KubeObject) => [metadata.generation, metadata.labels, metadata.annotations];

const workloadWatches = accessors.flatMap(({ kind }): Watch[] => [
  {
    kind,
    wakes: [namedByAnnotation(rollout, kusionAnnotations.rolloutName), atWork],
    inMembers: true,
    fingerprint: ({ metadata, status }) => [metadata.generation, status],
  },
  {
    // Any selector in the namespace may have come to match it.
    kind,
    wakes: [],
    wakesNamespace: { only: [rollout, topology] },
    inMembers: true,
    metadataOnly: true,
    fingerprint: ({ metadata }) => metadata.labels ?? {},
  },
]);

const inEveryCluster: Access[] = [
  ...accessors.map(({ kind, hasCanary }): Access => ({
    kind,
    verbs: hasCanary ? ['list', 'patch', 'create', 'delete'] : ['list', 'patch'],
    why: hasCanary ? 'move the partition; run a canary copy' : 'move the partition',
  })),
  { kind: kinds.pod, verbs: ['list', 'patch', 'delete'], why: 'label traffic lanes; replace a stuck pod' },
  { kind: kinds.service, verbs: ['list', 'create', 'patch', 'delete'], why: 'fork a Service for a canary' },
  { kind: kinds.endpointSlice, verbs: ['list'], why: 'route only to a Service with pods' },
  { kind: gatewayKinds.http, verbs: ['list', 'patch'], why: 'send traffic to a canary' },
  { kind: kinds.ingress, verbs: ['list', 'create', 'patch', 'delete'], why: 'send traffic to a canary' },
];

export const batch: ControllerEntry = {
  name: 'batch',
  onByDefault: false,
  concurrency: 10,
  roots: [rollout, run, topology],
  watches: [
    { kind: rollout, wakes: [itself], references: strategyOf, fingerprint: orders },
    { kind: run, wakes: [itself, owner(rollout)], metadataOnly: true, fingerprint: orders },
    { kind: strategy, wakes: [], wakesReferrers: true, metadataOnly: true },
    {
      kind: topology,
      wakes: [itself],
      wakesNamespace: { only: [rollout, run] },
      metadataOnly: true,
      fingerprint: orders,
    },
    ...workloadWatches,
    ...deliveryWatches('batch', [rollout, run]),
  ],
  alongside: [
    { controller: BLOCKS_CONTROLLER, watches: [blockWatch], access: [blockAccess] },
    {
      controller: analysis.name,
      watches: [
        {
          kind: argoKinds.analysisRun,
          wakes: [atWork],
          marks: [{ label: kusionLabels.run }],
          fingerprint: ({ status }) => fields(status, ['phase']),
        },
      ],
      access: [
        { kind: argoKinds.analysisRun, verbs: ['list', 'create', 'patch'], why: 'start and end a gate' },
        { kind: argoKinds.analysisTemplate, verbs: ['get'], why: 'build a gate' },
        { kind: argoKinds.clusterAnalysisTemplate, verbs: ['get'], why: 'build a gate' },
      ],
    },
  ],
  transitions: {
    RunStarted: 'started',
    RunPaused: 'paused',
    RunStopped: 'paused',
    RunSucceeded: 'promoted',
    RunCanceled: 'aborted',
    AnalysisFailed: 'analysis-failed',
  },
  access: [
    { kind: rollout, verbs: ['get', 'list', 'patch'], why: 'read the spec; take triggers and commands' },
    { kind: run, verbs: ['get', 'list', 'create', 'patch', 'delete'], why: 'start, command and prune runs' },
    { kind: strategy, verbs: ['get'], why: 'build a run' },
    { kind: topology, verbs: ['get', 'list'], why: "find a canary's routes" },
    ...[rollout, run, topology].map((kind): Access => ({
      kind,
      subresource: 'status',
      verbs: ['patch'],
      why: 'record progress',
    })),
    ...[rollout, run].map((kind): Access => ({
      kind,
      subresource: 'finalizers',
      verbs: ['update'],
      why: 'set owner references that block deletion',
    })),
    ...inEveryCluster,
    { kind: shipperKinds.cluster, verbs: ['get'], why: "find a target's cluster" },
    { kind: kinds.service, verbs: ['get'], why: "find a step hook's Service" },
    { kind: kinds.service, subresource: 'proxy', verbs: ['create'], why: 'call an in-cluster step hook' },
    ...deliveryAccess,
    { kind: kinds.event, verbs: ['create'], why: 'report transitions' },
  ],
  memberAccess: inEveryCluster,
};
