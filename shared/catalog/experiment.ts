import { isFinished } from '../analysis/run.ts';
import type { AnalysisRun } from '../api/argo/analysis.ts';
import type { Experiment } from '../api/argo/experiment.ts';
import { argoKinds } from '../api/argo/kinds.ts';
import type { Rollout } from '../api/argo/rollout.ts';
import { kinds } from '../kube/kinds.ts';
import { fields, type KubeObject } from '../kube/object.ts';
import { runNews } from './analysis.ts';
import { argoLeaseAccess } from './argo-lease.ts';
import { setupAccess } from './delivery.ts';
import type { ControllerEntry } from './entry.ts';
import { type Activity, itself, owner } from './watch.ts';

const ofExperiment = { wakes: [owner(argoKinds.experiment)], marks: [{ owner: argoKinds.experiment }] };

/** Its status follows its pods as they stop. A Service or a run that is left speaks for itself. */
function activity(object: KubeObject): Activity {
  const { phase, templateStatuses = [] } = (object as Experiment).status ?? {};
  return isFinished(phase) && templateStatuses.every(({ replicas }) => !replicas) ? 'done' : 'busy';
}

export const experiment: ControllerEntry = {
  name: 'experiment',
  onByDefault: true,
  concurrency: 10,
  roots: [argoKinds.experiment],
  watches: [
    {
      kind: argoKinds.experiment,
      wakes: [itself],
      activity,
      references: ({ metadata }) => owner(argoKinds.rollout)(metadata, argoKinds.experiment),
      // With no status subresource, our own reports raise the generation. A retry shows as a missing status.
      fingerprint: ({ metadata, spec, status }) => [spec, metadata.labels, metadata.ownerReferences, !status],
    },
    {
      // Pods that have outlived their experiment wait for its Rollout to take their traffic away.
      kind: argoKinds.rollout,
      wakes: [],
      wakesReferrers: true,
      fingerprint: (rollout) => (rollout as Rollout).status?.canary?.weights?.additional ?? [],
    },
    {
      kind: kinds.replicaSet,
      ...ofExperiment,
      fingerprint: ({ metadata, status }) => [
        metadata.generation,
        fields(status, ['replicas', 'readyReplicas', 'availableReplicas', 'observedGeneration']),
      ],
    },
    { kind: kinds.service, ...ofExperiment, isUnfinished: () => true, metadataOnly: true },
    {
      kind: argoKinds.analysisRun,
      ...ofExperiment,
      isUnfinished: (run) => !isFinished((run as AnalysisRun).status?.phase),
      fingerprint: runNews,
    },
  ],
  access: [
    {
      kind: argoKinds.experiment,
      verbs: ['get', 'list', 'patch'],
      why: 'read the spec; find referrers; record progress',
    },
    {
      kind: argoKinds.experiment,
      subresource: 'finalizers',
      verbs: ['update'],
      why: 'set owner references that block deletion',
    },
    { kind: argoKinds.rollout, verbs: ['get'], why: 'keep pods for as long as they have traffic' },
    { kind: kinds.replicaSet, verbs: ['list', 'get', 'create', 'patch'], why: 'run each template' },
    { kind: kinds.service, verbs: ['list', 'get', 'create', 'patch', 'delete'], why: 'expose a template' },
    { kind: argoKinds.analysisRun, verbs: ['list', 'get', 'create', 'patch'], why: 'start and end analyses' },
    { kind: argoKinds.analysisTemplate, verbs: ['get'], why: 'build an AnalysisRun' },
    { kind: argoKinds.clusterAnalysisTemplate, verbs: ['get'], why: 'build an AnalysisRun' },
    argoLeaseAccess,
    setupAccess,
    { kind: kinds.event, verbs: ['create'], why: 'report transitions' },
  ],
};
