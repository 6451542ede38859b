import { isFinished } from '../analysis/run.ts';
import { templateRef } from '../analysis/templates.ts';
import type { AnalysisRun } from '../api/argo/analysis.ts';
import { argoKinds } from '../api/argo/kinds.ts';
import { argoAnnotations, argoLabels, HELD } from '../api/argo/names.ts';
import { analysesOf } from '../api/argo/rollout-analyses.ts';
import { workloadOf } from '../api/argo/rollout-references.ts';
import type { Rollout, RolloutStatus } from '../api/argo/rollout.ts';
import type { ReplicaSet } from '../api/core.ts';
import { GROUP_ORDER, towpathLabels } from '../api/towpath/names.ts';
import { isTrue } from '../delivery/conditions.ts';
import { kinds } from '../kube/kinds.ts';
import { fields, type KubeObject, type Ref } from '../kube/object.ts';
import { runNews } from './analysis.ts';
import { parsedRollout, trafficReferences } from './rollout-references.ts';
import { routerAccess } from './router-access.ts';
import { itself, owner, type WakeRule, type Watch } from './watch.ts';

const OUR_ANNOTATIONS = new Set([
  'rollout.argoproj.io/revision',
  'rollout.argoproj.io/workload-generation',
  'towpath.dev/has-analysis',
]);

/**
 * Clients send commands through these. The controller writes them too, and those writes must not be left out:
 * a promote returns `pauseConditions` to what it was before the controller paused.
 */
const COMMANDS = ['abort', 'promoteFull', 'pauseConditions', 'currentStepIndex', 'controllerPause'];

const STANDING_IN_GROUP = [
  'observedGeneration',
  'phase',
  'currentPodHash',
  'stableRS',
  'currentStepIndex',
  'abort',
  'blueGreen',
];

const REPLICA_SET_STATUS = [
  'replicas',
  'fullyLabeledReplicas',
  'readyReplicas',
  'availableReplicas',
  'terminatingReplicas',
  'observedGeneration',
  'conditions',
];

/** A ReplicaSet that has lost its owner still has the name `<rollout>-<hash>`, and may be adopted again. */
const formerOwner: WakeRule = ({ namespace, name, labels, ownerReferences }) => {
  const hash = labels?.[argoLabels.podHash];
  if (!hash || ownerReferences?.length || !name.endsWith(`-${hash}`)) return [];
  return [{ kind: argoKinds.rollout, namespace, name: name.slice(0, -hash.length - 1) }];
};

/** An invalid Rollout refers to nothing: it can only be mended by an edit, which wakes it anyway. */
function references(object: KubeObject): Ref[] {
  const rollout = parsedRollout(object);
  if (!rollout) return [];
  const workload = workloadOf(rollout);
  const templates = analysesOf(rollout)
    .flatMap(({ analysis }) => analysis.templates ?? [])
    .map((template) => templateRef(object.metadata.namespace ?? '', template));
  return [...trafficReferences(rollout), ...templates, ...(workload ? [workload] : [])];
}

function hasNothingNew(object: KubeObject): boolean {
  const { metadata, status = {} } = object as Rollout;
  const isAbortOrRetry = Boolean(status.abort) !== Boolean(status.abortedAt);
  const isPromotion = status.promoteFull || (status.controllerPause && !status.pauseConditions?.length);
  return status.observedGeneration === String(metadata.generation) && !isAbortOrRetry && !isPromotion;
}

/** A new ReplicaSet is empty only until the next write. */
function isOnItsWay(object: KubeObject): boolean {
  const { metadata, spec, status } = object as KubeObject & Partial<ReplicaSet>;
  const counts = [status?.replicas ?? 0, status?.availableReplicas ?? 0];
  const isNew = metadata.generation === 1 && spec?.replicas === 0;
  return (
    isNew || status?.observedGeneration !== metadata.generation || counts.some((n) => n !== spec?.replicas)
  );
}

/** Nearly every change to a route is the echo of our own write, and none to it or to a template is a command. */
const isMostlyOurs = () => true;

export const rolloutWatches: Watch[] = [
  {
    kind: argoKinds.rollout,
    wakes: [itself],
    references,
    activity: (object) =>
      hasNothingNew(object) && (object as Rollout).status?.phase === 'Healthy' ? 'calm' : 'busy',
    canWait: hasNothingNew,
    fingerprint: ({ metadata, status }) => [
      metadata.generation,
      metadata.labels,
      Object.entries(metadata.annotations ?? {}).filter(([name]) => !OUR_ANNOTATIONS.has(name)),
      fields(status, COMMANDS),
    ],
  },
  {
    kind: argoKinds.rollout,
    wakes: [],
    wakesPeersBy: towpathLabels.group,
    fingerprint: ({ metadata, status }) => [
      metadata.generation,
      metadata.labels,
      metadata.annotations?.[GROUP_ORDER],
      fields(status, STANDING_IN_GROUP),
      isTrue(status as RolloutStatus | undefined, HELD),
    ],
  },
  {
    kind: kinds.replicaSet,
    wakes: [owner(argoKinds.rollout), formerOwner],
    marks: [{ owner: argoKinds.rollout }, { label: argoLabels.podHash }],
    wakesReferrers: true,
    canWait: isOnItsWay,
    fingerprint: ({ metadata, status }) => [
      metadata.generation,
      metadata.labels,
      metadata.ownerReferences,
      fields(status, REPLICA_SET_STATUS),
    ],
  },
  {
    kind: argoKinds.analysisRun,
    wakes: [owner(argoKinds.rollout)],
    canWait: (run) => !isFinished((run as AnalysisRun).status?.phase),
    fingerprint: runNews,
  },
  {
    kind: argoKinds.experiment,
    wakes: [owner(argoKinds.rollout)],
    fingerprint: ({ status }) => fields(status, ['phase', 'templateStatuses']),
  },
  {
    kind: kinds.deployment,
    wakes: [],
    wakesReferrers: true,
    metadataOnly: true,
    fingerprint: ({ metadata }) => metadata.generation,
  },
  {
    kind: kinds.service,
    wakes: [],
    wakesReferrers: true,
    marks: [{ annotation: argoAnnotations.managedBy }],
    canWait: isMostlyOurs,
    metadataOnly: true,
  },
  ...[
    kinds.podTemplate,
    argoKinds.analysisTemplate,
    argoKinds.clusterAnalysisTemplate,
    ...routerAccess.filter(({ subresource }) => !subresource).map(({ kind }) => kind),
  ].map((kind): Watch => ({
    kind,
    wakes: [],
    wakesReferrers: true,
    canWait: isMostlyOurs,
    metadataOnly: true,
  })),
];
