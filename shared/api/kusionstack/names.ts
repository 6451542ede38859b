// Stored in clusters: never rename one. Those under towpath.dev are ours, and the rest are KusionStack's.

export const kusionLabels = {
  /** On a managed workload: its kind, in lower case. The webhook holds only these. */
  workload: 'rollout.kusionstack.io/workload',
  controlledBy: 'rollout.kusionstack.io/controlled-by',
  canary: 'rollout.kusionstack.io/canary-resource',
  lane: 'rollout.kusionstack.io/traffic-lane',
  rolloutClass: 'rollout.kusionstack.io/rollout-class',
  /** The uid of the run that must clean this object up. An owner reference cannot cross clusters. */
  run: 'towpath.dev/run',
} as const;

export const kusionAnnotations = {
  rolloutName: 'rollout.kusionstack.io/name',
  progressingInfo: 'rollout.kusionstack.io/progressing-info',
  trigger: 'rollout.kusionstack.io/trigger',
  command: 'rollout.kusionstack.io/manual-command',
  oneTimeStrategy: 'rollout.kusionstack.io/one-time-strategy',
  /** A command that has been given an id, until the run's status shows its receipt. */
  takenCommand: 'towpath.dev/taken-command',
  /** The name of a run that has been decided on, until it exists and the status names it. */
  nextRun: 'towpath.dev/next-run',
  /** A digest of the revisions for which the last run was started, until they change. */
  triggeredFor: 'towpath.dev/triggered-for',
  /** On a canary copy: the revision of the stable workload that it was made from. */
  copiedRevision: 'towpath.dev/copied-revision',
  /** On a forked Service: the name of the Service that it was made from. */
  forkOf: 'towpath.dev/fork-of',
  /** On a run: where its canary is, as JSON. */
  canaryFootprint: 'towpath.dev/canary-footprint',
  /** On a Rollout: more clusters in which to look for workloads, joined by commas. */
  memberClusters: 'towpath.dev/member-clusters',
  analysisTemplate: 'towpath.dev/analysis-template',
  clusterAnalysisTemplate: 'towpath.dev/cluster-analysis-template',
} as const;

export const kusionFinalizers = {
  protection: 'finalizer.rollout.kusionstack.io/protection',
  canary: 'finalizer.rollout.kusionstack.io/canary-release',
} as const;
