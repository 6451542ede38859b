/** Labels that Argo's clients read. Stored in clusters: never rename one. */
export const argoLabels = {
  podHash: 'rollouts-pod-template-hash',
  instanceId: 'argo-rollouts.argoproj.io/controller-instance-id',
  /** On the Jobs of an AnalysisRun. */
  runUid: 'analysisrun.argoproj.io/uid',
} as const;

/** Annotations that Argo's controller and clients read. Stored in clusters: never rename one. */
export const argoAnnotations = {
  revision: 'rollout.argoproj.io/revision',
  revisionHistory: 'rollout.argoproj.io/revision-history',
  desiredReplicas: 'rollout.argoproj.io/desired-replicas',
  workloadGeneration: 'rollout.argoproj.io/workload-generation',
  ephemeralMetadata: 'rollout.argoproj.io/ephemeral-metadata',
  scaleDownDeadline: 'scale-down-deadline',
  experimentName: 'experiment.argoproj.io/name',
  experimentTemplate: 'experiment.argoproj.io/template-name',
  managedBy: 'argo-rollouts.argoproj.io/managed-by-rollouts',
} as const;

/** The reason of a condition that says that a ReplicaSet could not be created. */
export const CREATE_ERROR = 'ReplicaSetCreateError';

/** The condition of our own that is there while a Hold stands. */
export const HELD = 'Held';

/** The reasons of a pause that follows an inconclusive verdict. */
export const isInconclusivePause = ({ reason }: { reason: string }): boolean =>
  reason === 'InconclusiveAnalysisRun' || reason === 'InconclusiveExperiment';
