import { argoKinds } from '../api/argo/kinds.ts';
import { BLOCKS_CONTROLLER } from '../delivery/blocks.ts';
import { kinds } from '../kube/kinds.ts';
import { targetGroupBindingKinds } from '../traffic/target-group-binding.ts';
import { argoLeaseAccess } from './argo-lease.ts';
import { blockAccess, blockWatch } from './blocks.ts';
import { deliveryAccess, deliveryWatches } from './delivery.ts';
import type { Access, ControllerEntry } from './entry.ts';
import { rolloutWatches } from './rollout-watches.ts';
import { routerAccess } from './router-access.ts';

export const rollout: ControllerEntry = {
  name: 'rollout',
  onByDefault: true,
  concurrency: 10,
  roots: [argoKinds.rollout],
  watches: [...rolloutWatches, ...deliveryWatches('rollout', [argoKinds.rollout])],
  alongside: { controller: BLOCKS_CONTROLLER, watches: [blockWatch], access: [blockAccess] },
  transitions: {
    RolloutNotCompleted: 'started',
    RolloutPaused: 'paused',
    RolloutCompleted: 'promoted',
    RolloutAborted: 'aborted',
    AnalysisRunFailed: 'analysis-failed',
    AnalysisRunError: 'analysis-failed',
  },
  access: [
    {
      kind: argoKinds.rollout,
      verbs: ['get', 'list', 'patch'],
      why: 'read the spec; find referrers; record the revision',
    },
    { kind: argoKinds.rollout, subresource: 'status', verbs: ['patch'], why: 'record progress' },
    {
      kind: argoKinds.rollout,
      subresource: 'finalizers',
      verbs: ['update'],
      why: 'set owner references that block deletion',
    },
    { kind: kinds.replicaSet, verbs: ['list', 'get', 'create', 'patch', 'delete'], why: 'run each revision' },
    { kind: kinds.pod, verbs: ['list', 'patch'], why: 'find pods to restart; apply ephemeral metadata' },
    { kind: kinds.pod, subresource: 'eviction', verbs: ['create'], why: 'restart pods within their budgets' },
    { kind: kinds.service, verbs: ['get', 'patch'], why: 'point a Service at one version' },
    {
      kind: kinds.deployment,
      verbs: ['get', 'patch'],
      why: 'read a workloadRef, and scale it down if asked',
    },
    { kind: kinds.podTemplate, verbs: ['get'], why: 'read a workloadRef' },
    { kind: argoKinds.analysisTemplate, verbs: ['get'], why: 'build analysis runs' },
    { kind: argoKinds.clusterAnalysisTemplate, verbs: ['get'], why: 'build analysis runs' },
    {
      kind: argoKinds.analysisRun,
      verbs: ['list', 'create', 'patch', 'delete'],
      why: 'start, end and prune runs',
    },
    {
      kind: argoKinds.experiment,
      verbs: ['list', 'create', 'patch', 'delete'],
      why: 'start, end and prune experiments',
    },
    ...routerAccess,
    ...targetGroupBindingKinds.map((kind): Access => ({ kind, verbs: ['list'], why: 'verify ALB targets' })),
    argoLeaseAccess,
    ...deliveryAccess,
    { kind: kinds.event, verbs: ['create'], why: 'report transitions' },
  ],
};
